"""The `raebyes` command. Internal."""
