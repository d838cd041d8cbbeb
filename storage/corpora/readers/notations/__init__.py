"""How words and phones are written, whichever format holds them."""
