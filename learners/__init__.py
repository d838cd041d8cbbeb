"""The science: arrays in, measurements out."""
