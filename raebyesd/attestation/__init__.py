"""A verdict that travels: an in-toto statement in a DSSE envelope, signed with Ed25519."""
