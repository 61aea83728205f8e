"""The RAEBYES daemon, and the engine that also runs without it. Internal."""
