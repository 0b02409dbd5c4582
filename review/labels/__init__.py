"""What people said of cases: reviews, seats, ratings and the label that stands. It knows nothing of judges."""
