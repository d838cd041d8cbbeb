"""Whether a predicted order belongs to the model or to one lucky setting."""
