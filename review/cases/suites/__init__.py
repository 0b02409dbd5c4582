"""Which cases belong to a suite. The feature itself is `review/suites/`, which stands on imports."""
