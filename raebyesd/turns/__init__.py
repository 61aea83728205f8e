"""Turns: who changed what, when a turn may end, and what the person is told."""
