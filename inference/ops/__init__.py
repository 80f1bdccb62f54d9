"""Array operations that several stages share."""
