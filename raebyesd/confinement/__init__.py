"""What the kernel keeps a check, or a whole agent, from doing. One module a mechanism."""
