"""Compiled code that several families of learners share."""
