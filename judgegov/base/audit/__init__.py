"""The audit log: append, seal and verify events."""
