"""Staying in step with another tool: its traces and scores come in, and verdicts and decisions go back."""
