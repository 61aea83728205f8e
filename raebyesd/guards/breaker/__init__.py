"""The spasm breaker: it stops an agent that loops, or keeps taking shortcuts."""
