"""Fitting a cascade: judges that are asked in turn, the cheapest first."""
