"""What a set of scores means under a criteria table."""

from collections.abc import Mapping

from review.criteria.table import Table

Scores = Mapping[str, float] | None

# Margins that cancel exactly, such as 0.1 + 0.2 - 0.3, must not fail by a rounding error.
ROUNDING = 1e-9


def score_problems(table: Table, scores: Scores) -> list[str]:
    """Why these scores can't be accepted; empty when they can."""
    problems = []
    for key, score in (scores or {}).items():
        criterion = table.by_key.get(key)
        if criterion is None:
            problems.append(f"{key} is not a criterion (the table has {', '.join(table.by_key)})")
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
    margins = [(scores[each.key] - each.pass_mark) / each.span for each in table.criteria if each.key in scores]
    if not margins:
        return None
    return "fail" if sum(margins) < -ROUNDING else "pass"
