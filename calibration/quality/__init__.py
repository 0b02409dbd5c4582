"""How is the app doing? Pass rates as people would give them, falls in them, and a ranking of models."""
