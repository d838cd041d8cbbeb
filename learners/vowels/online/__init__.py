"""Hearing each word once: a particle filter, and local MAP, as Feldman et al. (2013) describe them."""
