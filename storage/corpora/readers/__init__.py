"""The formats of users' own corpora."""
