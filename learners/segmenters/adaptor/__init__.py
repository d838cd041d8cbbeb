"""Adaptor Grammars (Johnson, Griffiths & Goldwater 2007), sampled by Metropolis-Hastings."""
