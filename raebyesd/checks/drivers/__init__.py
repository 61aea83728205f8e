"""Programs that stand in for `go test` and `cargo test` during a run, whoever calls those.

Each runs the real one, shows what that would have shown, and leaves a record for the daemon. They start
once for every run, so they import only the standard library.
"""
