"""Judges, their judgments, and the authority to decide alone."""
