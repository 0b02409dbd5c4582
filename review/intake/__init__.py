"""Store records: cases with their judgments, labels and rights."""
