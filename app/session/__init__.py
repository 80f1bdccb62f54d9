"""Recordings, as MCAP files. docs/recordings.md specifies the format."""
