"""Calling judges: prompts, providers, replies, and the queue of calls."""
