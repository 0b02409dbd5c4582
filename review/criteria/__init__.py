"""Versioned criteria tables, shared by the judge's prompt and the raters."""
