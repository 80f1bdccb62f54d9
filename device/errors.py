class SourceError(Exception):
    """A source cannot be opened or read. The message names the cause and the remedy."""
