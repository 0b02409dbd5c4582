"""Versioned per-workspace settings."""
