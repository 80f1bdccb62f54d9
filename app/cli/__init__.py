"""The `kinpose` command. Each command imports what it needs late, so that --help is instant."""
