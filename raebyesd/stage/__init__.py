"""A daemon for a throw-away copy of a workspace, in which the local agent works."""
