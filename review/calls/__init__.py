"""Set judges up and call them: prompts, providers, replies, and the queue of calls."""
