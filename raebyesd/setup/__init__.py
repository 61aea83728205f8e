"""What `init` writes, what `uninstall` takes away, and what `doctor` checks."""
