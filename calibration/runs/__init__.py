"""Calibration of a judge on a frozen gold version, kept as a snapshot."""
