"""What is done to a corpus before its samples are drawn."""
