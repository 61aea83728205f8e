"""Core hubs: source files that many others import."""
