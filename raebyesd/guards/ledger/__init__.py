"""The guard that keeps antibodies and holds the agent to decisions."""
