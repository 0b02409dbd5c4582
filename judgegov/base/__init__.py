"""What every feature stands on. Nothing here imports anything above it."""
