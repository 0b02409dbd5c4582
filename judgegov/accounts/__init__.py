"""A person's own account and tokens, invitation links, and the list of accounts."""
