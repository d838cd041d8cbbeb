"""Parameter sweeps over models of infant language acquisition."""
