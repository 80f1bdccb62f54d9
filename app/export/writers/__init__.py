"""One module to a format. Each has a `write(path, motion)`; some also take the source."""
