"""Risk rules: learn from labels which verdicts are probably wrong, so that only those go to people."""
