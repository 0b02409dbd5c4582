"""Readers for the files that other evaluation tools write, one module a tool."""
