"""What every API route stands on."""
