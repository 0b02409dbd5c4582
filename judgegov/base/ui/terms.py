"""Words beyond the first few that a page can't do without. It names them in `{% terms %}`, under its heading."""

TERMS = {
    "adviser": "another judge, whose verdict helps to tell a safe case from a risky one",
    "alpha": "how far raters agree, from 0 for no more than chance to 1 for always",
    "audit": "a person rates a random case without seeing the judge's verdict",
    "baseline": "the live judge, which another must beat to replace it",
    "canary": "the same cases, judged again each day to show whether the judge has changed",
    "certificate": "proof from audits that the judge's errors on a kind of case are under your limit",
    "hard type": "a tag for a kind of case that judges get wrong",
    "overturn": "an audit in which people decide against the judge's verdict",
    "panel": "judges that check the live one, so that people get the cases where they differ",
    "regression audit": "a test of whether the judge has got worse",
    "shadow": "where a judge gives verdicts that decide nothing",
    "slice": "a kind of case, such as one domain",
}
