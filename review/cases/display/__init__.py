"""Shows case text, which is untrusted: it may be formatted, but can never run, load, link or hide anything."""
