"""Many patches in one run."""
