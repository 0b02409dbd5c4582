"""The overview and the trust pages."""
