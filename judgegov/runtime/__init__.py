"""What keeps judgegov running: the private PostgreSQL, the `serve` supervisor, health and backups."""

# At Python's default of 700, garbage collection is a large share of start-up and of bulk work.
COLLECT_AFTER_OBJECTS = 50_000
STOP_SECONDS = 5  # What a process of `serve` gets to end by itself.
