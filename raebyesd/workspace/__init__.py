"""The files under supervision: snapshots, their store, git, the watcher and scratch copies."""
