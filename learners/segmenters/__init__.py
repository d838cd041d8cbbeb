"""Learners that find words in unbroken speech."""
