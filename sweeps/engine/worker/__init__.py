"""The work that is sent to workers: trials, and the analysis of blocks of settings."""
