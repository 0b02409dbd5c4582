"""Rights, the scan for personal data, redaction, retention and erasure."""
