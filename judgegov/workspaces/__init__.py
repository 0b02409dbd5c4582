"""Make a workspace, and manage its members."""
