"""Pages. Each parses a request and calls one action or query."""
