"""Routing, and the decisions that come of it."""
