"""Benchmarks. README.md has their methods, and docs/speed.md their figures."""
