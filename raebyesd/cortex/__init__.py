"""Aids for small models: the slicer and repair hints."""
