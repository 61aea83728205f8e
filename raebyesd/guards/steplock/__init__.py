"""The step lock of `spawn --cortex-4b`: slice one symbol, patch it, verify, and round again."""
