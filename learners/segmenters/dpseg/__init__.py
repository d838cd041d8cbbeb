"""Dirichlet-process models of words (Goldwater, Griffiths & Johnson 2009), with batch and online inference."""
