"""Learners that find affixes in a list of words."""
