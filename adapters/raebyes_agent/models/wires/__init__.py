"""One module a wire format that several servers speak."""
