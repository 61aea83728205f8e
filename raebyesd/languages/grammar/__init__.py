"""The facts for any language that tree-sitter parses. `model.py` says how to add one."""
