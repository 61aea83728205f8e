"""Aids for small models: the slicer, repair hints and the tournament."""
