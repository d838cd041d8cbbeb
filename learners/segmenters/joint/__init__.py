"""The joint learner of words and suffixes."""
