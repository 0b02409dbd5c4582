"""Cases and gold sets out, as files."""
