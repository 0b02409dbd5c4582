"""What an auditor reads: the timeline, the audit log, and evidence packs."""
