"""Where a store's files are: a folder or a bucket, each with one writer at a time."""
