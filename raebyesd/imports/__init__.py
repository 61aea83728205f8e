"""Which file imports which, and so which tests a change can reach."""
