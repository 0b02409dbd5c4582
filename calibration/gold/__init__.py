"""Gold sets: cases with a trusted label, kept in frozen versions."""
