"""Pages and API routes for accounts, members, policies, the inbox and webhooks."""
