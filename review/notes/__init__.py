"""Notes on cases, and the kinds of failure that they are sorted into."""
