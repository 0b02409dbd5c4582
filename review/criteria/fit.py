"""Whether a judgment or a label makes sense in a workspace."""

from collections.abc import Iterator

from review.cases.records import JudgmentRecord, LabelRecord, Opinion
from review.criteria.rules import score_problems
from review.criteria.table import Table


def misfits(opinion: Opinion, table: Table, *, pairwise: bool) -> Iterator[tuple[str, str]]:
    """Each field that does not fit the workspace's kind or the criteria table, with the cause."""
    verdicts = ("a", "b", "tie") if pairwise else ("pass", "fail")
    if opinion.verdict is not None and opinion.verdict not in verdicts:
        yield "verdict", f"must be {', '.join(verdicts)} or null in this workspace, not {opinion.verdict}"
    for field in ("scores", "scores_a", "scores_b"):
        if scores := getattr(opinion, field):
            if pairwise == (field == "scores"):
                yield field, "a pair has scores_a and scores_b" if pairwise else "a single answer has scores"
            else:
                yield from ((field, problem) for problem in score_problems(table, scores))
    named = {"criteria": opinion.criteria}
    if isinstance(opinion, LabelRecord):
        named |= {"failed_a": opinion.failed_a, "failed_b": opinion.failed_b}
    for field, keys in named.items():
        for key in keys:
            if key not in table.by_key:
                yield field, f"{key} is not a criterion (the table has {', '.join(table.by_key)})"
            elif field != "criteria" and not table.by_key[key].critical:
                yield field, f"{key} is not a critical criterion"
    if isinstance(opinion, JudgmentRecord) and opinion.order == "ba" and not pairwise:
        yield "order", "a single answer has no order ba"
