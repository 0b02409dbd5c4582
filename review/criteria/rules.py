"""What scores mean under a criteria table, and whether a judgment or a label fits it."""

from collections.abc import Iterable, Iterator, Mapping
from statistics import fmean

from review.cases.records import Claim, JudgmentRecord, LabelRecord, Opinion
from review.criteria.table import Table

Scores = Mapping[str, float] | None
# Margins that cancel exactly, such as 0.1 + 0.2 - 0.3, must not fail by a rounding error.
ROUNDING = 1e-9


# What a set of scores means under a criteria table.


def score_problems(table: Table, scores: Scores) -> list[str]:
    """Why these scores can't be accepted; empty when they can."""
    problems = []
    for key, score in (scores or {}).items():
        criterion = table.by_key.get(key)
        if criterion is None:
            problems.append(f"{key} is not a criterion (the table has {', '.join(table.by_key) or 'none'})")
        elif isinstance(score, bool) or not isinstance(score, int | float) or score != score:
            problems.append(f"the score for {key} is not a number")
        elif not criterion.scale[0] <= score <= criterion.scale[1]:
            problems.append(f"{key} scores {score}, outside its scale of {criterion.scale[0]} to {criterion.scale[1]}")
    return problems


def failed_critical(table: Table, scores: Scores) -> list[str]:
    """The critical criteria scored under their pass marks, in table order."""
    if not scores:
        return []
    return [each.key for each in table.critical if each.key in scores and scores[each.key] < each.pass_mark]


def bad_claims(claims: Iterable[Claim]) -> list[Claim]:
    return [claim for claim in claims if claim["verdict"] != "supported"]


def failed_by_claims(table: Table, opinion: Opinion) -> list[str]:
    """One bad claim fails the case and these criteria, whatever the scores say."""
    return [each.key for each in table.failed_by_claims] if bad_claims(opinion.claims) else []


def pointwise_verdict(table: Table, opinion: Opinion) -> str | None:
    return "fail" if bad_claims(opinion.claims) else derive_verdict(table, opinion.verdict, opinion.scores)


def is_complete(table: Table, scores: Scores) -> bool:
    """A verdict with no scores at all is complete; scores that omit a critical criterion are not."""
    return not scores or all(criterion.key in scores for criterion in table.critical)


def derive_verdict(table: Table, stated: str | None, scores: Scores) -> str | None:
    """The pointwise verdict. Whether it is complete enough to act on is for `is_complete` to say."""
    if not scores:
        return stated
    if failed_critical(table, scores):
        return "fail"
    if stated is not None:
        return stated
    if not (margins := _margins(table, scores)):
        return None
    return "fail" if sum(margins) < -ROUNDING else "pass"


def score_margin(table: Table, scores_a: Scores, scores_b: Scores) -> float:
    """How far the weakest score is over its pass mark or, in a pair, how far A's are over B's. 1 is a whole scale."""
    margins = _margins(table, scores_a) or [0.0]
    return fmean(margins) - fmean(_margins(table, scores_b) or [0.0]) if scores_b else min(margins)


def _margins(table: Table, scores: Scores) -> list[float]:
    return [(scores[each.key] - each.pass_mark) / each.span for each in table.criteria if scores and each.key in scores]


# Whether a judgment or a label makes sense in a workspace.


def misfits(opinion: Opinion, table: Table, *, pairwise: bool) -> Iterator[tuple[str, str]]:
    """Each field that does not fit the workspace's kind or the criteria table, with the cause."""
    verdicts = ("a", "b", "tie") if pairwise else ("pass", "fail")
    if opinion.verdict is not None and opinion.verdict not in verdicts:
        yield "verdict", f"must be {', '.join(verdicts)} or null in this workspace, not {opinion.verdict}"
    for field, scores in (("scores", opinion.scores), ("scores_a", opinion.scores_a), ("scores_b", opinion.scores_b)):
        if scores:
            if pairwise == (field == "scores"):
                yield field, "a pair has scores_a and scores_b" if pairwise else "a single answer has scores"
            else:
                yield from ((field, problem) for problem in score_problems(table, scores))
    if pairwise and opinion.claims:
        yield "claims", "are for a single answer, and this workspace compares pairs"
    named = {"criteria": opinion.criteria}
    if type(opinion) is LabelRecord:  # `isinstance` is slow for pydantic's classes.
        named |= {"failed_a": opinion.failed_a, "failed_b": opinion.failed_b}
    for field, keys in named.items():
        for key in keys:
            if key not in table.by_key:
                yield field, f"{key} is not a criterion (the table has {', '.join(table.by_key) or 'none'})"
            elif field != "criteria" and not table.by_key[key].critical:
                yield field, f"{key} is not a critical criterion"
    if not pairwise and isinstance(opinion, JudgmentRecord) and opinion.order == "ba":
        yield "order", "a single answer has no order ba"
