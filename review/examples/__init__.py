"""Turn a resolved case into an example in the criteria table."""
