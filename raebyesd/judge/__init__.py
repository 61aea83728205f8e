"""A verdict on a patch, with no daemon: one patch, a batch, or a cluster's worth."""
