"""The vault: it undoes tampering with the files that govern an agent."""
