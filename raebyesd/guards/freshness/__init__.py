"""Freshness: an agent edits only what it has seen."""
