"""Raising and lowering the authority of a judge, and the evidence for it."""
