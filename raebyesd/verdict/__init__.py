"""From a change and the runs of its tests to a verdict."""
