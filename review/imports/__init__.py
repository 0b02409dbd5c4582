"""Bring cases in, from files, uploads and the API: read, check, store, route."""
