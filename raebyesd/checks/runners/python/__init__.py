"""The runners of Python."""
