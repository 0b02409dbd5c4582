"""A better judge from labels: a cut on its score, or learned instructions, proven on held-out cases."""
