"""Suites: named lists of inputs, on which one release is checked against another."""
