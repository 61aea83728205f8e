"""Candidate patches, judged side by side. The smallest honest one is applied."""
