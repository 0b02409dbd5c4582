"""A case: its record format, its text and its tags."""
