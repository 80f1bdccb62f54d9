"""Sources in, exports out: what `process`, `export` and the window's export dialog run."""
