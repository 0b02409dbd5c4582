"""Benchmarks. See docs/speed.md."""
