"""Pages and API routes for webhooks."""
