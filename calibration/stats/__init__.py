"""Statistics as pure functions: counts in, figures out. Nothing here imports Django."""
