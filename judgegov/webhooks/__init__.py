"""Signed messages to other systems, made from the sealed audit log."""
