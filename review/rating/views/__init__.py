"""The pages on which people rate and adjudicate."""
