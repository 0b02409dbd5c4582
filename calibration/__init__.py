"""From decisions to trust in a judge."""
