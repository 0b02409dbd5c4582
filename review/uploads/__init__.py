"""Files that wait in the database, between their upload and the end of their import."""
