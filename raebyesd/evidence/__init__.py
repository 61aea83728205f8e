"""Evidence from execution: why the tests that a turn made pass do pass."""
