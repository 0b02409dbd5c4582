"""From a case to its decision."""
