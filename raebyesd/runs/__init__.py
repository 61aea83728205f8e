"""Runs of the checks, in the workspace and in copies, and what they add up to."""
