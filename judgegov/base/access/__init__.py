"""Users, workspaces, roles and tokens."""
