"""The program: command line, engine, recordings, exports and the window."""
