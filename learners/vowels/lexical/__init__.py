"""The lexical-distributional model of Feldman, Griffiths, Goldwater & Morgan (2013), appendix B."""
