"""Find a project's checks, run them, and learn each test's outcome."""
