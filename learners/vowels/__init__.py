"""Learners that find vowel categories in acoustic measurements."""
