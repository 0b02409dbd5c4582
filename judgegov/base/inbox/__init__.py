"""Notices for people: the in-app inbox and its email."""
