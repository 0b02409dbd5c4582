"""Where the judge can be trusted, by the evidence of blind audits."""
