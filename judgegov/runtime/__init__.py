"""What keeps judgegov running: the private PostgreSQL, the `serve` supervisor, health and backups."""
