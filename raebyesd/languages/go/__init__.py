"""Go, with `go test` and testify."""
