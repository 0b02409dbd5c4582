"""Check my judge: one guided path from a file to a report, made of the other features' actions."""
