"""The daemon's side of `raebyes-mcp`."""
