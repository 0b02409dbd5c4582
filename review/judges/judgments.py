"""What a judge's words come to, and its stored judgments read back."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.db.models.lookups import IsNull

from judgegov.base.composed import composed_once
from judgegov.base.db import any_of
from review.cases.content import Content, quotes_found
from review.cases.records import JudgmentRecord, Opinion
from review.criteria.rules import (
    bad_claims,
    derive_verdict,
    failed_by_claims,
    failed_critical,
    is_complete,
    pointwise_verdict,
    score_margin,
)
from review.judges.marks import PassMark
from review.judges.models import Judge, Judgment

# A judgment's fields, with its `case_id`, `judge_id` and `run_id`, and the record that holds its words, if any.
Judged = tuple[dict[str, Any], JudgmentRecord | None]


_BLANK = JudgmentRecord.model_construct(judge="")  # Copying it is many times quicker than constructing another.


class Vote(NamedTuple):
    """A judgment without its text."""

    id: int
    order: str
    repeat: int
    verdict: str | None
    failed_critical: Sequence[str] = ()
    confidence: float | None = None
    evidence_found: bool | None = None
    served_model: str = ""


def assess(said: JudgmentRecord, judge: Judge, *, pairwise: bool, content: Content | None) -> dict[str, Any]:
    """The `Judgment` fields that follow from a record whose scores are known to be in scale."""
    table, scores_a = judge.table, said.scores_a if pairwise else said.scores
    score, category = (None, said.score) if isinstance(said.score, str) else (said.score, "")
    verdict = said.verdict if pairwise else _pointwise_verdict(said, judge, score, category)
    one_side_scored = pairwise and bool(scores_a) != bool(said.scores_b)
    if said.error:
        failure = "error"
    elif one_side_scored or not (is_complete(table, scores_a) and is_complete(table, said.scores_b)):
        failure = "incomplete"
    elif _may_be_upside_down(said, judge):
        failure = "unmarked"
    else:
        failure = "" if verdict else "no_verdict" if said.score is None else "unmarked"
    failed = failed_by_claims(table, said) if said.claims else []
    if scores_a or said.scores_b:
        winners = {"a": [scores_a], "b": [said.scores_b]}.get(verdict or "", [scores_a, said.scores_b])
        failed += [key for scores in winners for key in failed_critical(table, scores)]
    return {
        "order": said.order,
        "repeat": said.repeat,
        "verdict": None if failure else verdict,
        "failure": failure,
        "scores_a": scores_a or None,
        "scores_b": said.scores_b or None,
        "score": score,
        "category": category,
        "said_fail": said.verdict == "fail" or bool(said.claims and bad_claims(said.claims)),
        "criteria": said.criteria,
        "failed_critical": sorted(set(failed)),
        "confidence": said.confidence,
        "evidence_found": evidence_found(said, content) if content else None,
        "served_model": said.model,
    }


def _may_be_upside_down(said: JudgmentRecord, judge: Judge) -> bool:
    """Its owner said that low scores pass, and it sends only scores on the criteria, where high ones do."""
    is_only_on_the_criteria = said.scores and said.score is None and said.verdict is None
    return bool(is_only_on_the_criteria and judge.pass_mark.passes_up_to is not None)


def _pointwise_verdict(said: JudgmentRecord, judge: Judge, score: float | None, category: str) -> str | None:
    """Where a judge's verdict and its score disagree, the fail stands."""
    if (by_mark := _by_own_mark(said, judge)) is not None:
        fails = said.verdict == "fail" or bad_claims(said.claims) or failed_critical(judge.table, said.scores)
        return "fail" if fails else by_mark
    verdicts = {pointwise_verdict(judge.table, said)}
    if said.score is not None:
        verdicts.add(judge.pass_mark.verdict(score, category))
    if said.scores and judge.criterion:
        verdicts.add(derive_verdict(judge.table, None, said.scores))
    return "fail" if "fail" in verdicts else "pass" if "pass" in verdicts else None


def _by_own_mark(said: JudgmentRecord, judge: Judge) -> str | None:
    """A criterion's judge that scores on the table's scale may have a pass mark of its own on that scale."""
    if not (judge.criterion and said.scores and said.score is None):
        return None
    mark, (lowest, highest) = judge.pass_mark, judge.table.criteria[0].scale
    if mark.passes_from is None or not lowest < mark.passes_from <= highest:
        return None
    return mark.verdict(said.scores.get(judge.criterion), "")


def reassess(fields: Mapping[str, Any], judge: Judge, earlier: PassMark | None = None) -> dict[str, Any]:
    """A stored judgment of a single answer, as this judge's criterion and pass mark read it.

    `earlier` is the mark that it was stored under. A verdict that this gave does not outlast it.
    """
    if fields["failure"] not in ("", *Judgment.UNREAD):
        return dict(fields)
    scores, score = fields["scores_a"], fields["category"] or fields["score"]
    given = fields["score"], fields["category"]
    by_mark = judge.pass_mark.verdict(*given) or (earlier is not None and earlier.verdict(*given))
    # A verdict beside several scores is about the whole case, and says nothing of one criterion.
    of_the_whole = judge.criterion and len(scores or ()) > 1
    stated = "fail" if fields["said_fail"] else None if by_mark or (scores and judge.criterion) else fields["verdict"]
    verdict: Any = None if of_the_whole else stated
    said = _BLANK.model_copy(update={"verdict": verdict, "scores": scores, "score": score})
    anew = assess(said, judge, pairwise=False, content=None)
    return {**fields, **{name: anew[name] for name in ("verdict", "failure", "failed_critical")}}


def evidence_found(said: Opinion, content: Content) -> bool | None:
    """Whether all that it quotes is in the case. A claim's passage counts only outside the answer's own words."""
    if not (said.evidence or said.claims):
        return None
    quotes = [each["quote"] for each in said.evidence] + [each["quote"] for each in said.claims]
    passages = [passage for claim in said.claims if (passage := claim.get("passage"))]
    return quotes_found(quotes, content.quotable) and quotes_found(passages, content.given if passages else ())


def load_votes(
    case_ids: Iterable[int], judge_ids: Iterable[int], run_id: int | None = None
) -> dict[tuple[int, int], list[Vote]]:
    """The votes that count, by (case, judge): a failed call drops out once it was made again with success.

    Of a judge that scores its criteria, a verdict without scores is none: it leaves out the critical ones.
    """
    case_ids, judge_ids = list(case_ids), list(judge_ids)
    votes: dict[tuple[int, int], list[Vote]] = defaultdict(list)
    failed = set()
    for row in _standing_votes(case_ids, judge_ids) if run_id is None else _votes(case_ids, judge_ids, run_id):
        vote, earlier = tuple.__new__(Vote, row[2:]), votes[key := row[:2]]  # `_make` takes twice as long.
        if not vote.verdict:
            failed.add(key)
        if failed and key in failed:
            earlier[:] = [old for old in earlier if old.verdict or (old.order, old.repeat) != (vote.order, vote.repeat)]
        earlier.append(vote)
    if not (scoring := _scoring(judge_ids)):
        return dict(votes)
    bare = _votes(case_ids, scoring, run_id).filter(scores_a__isnull=True, verdict__isnull=False)
    for pk, case_id, judge_id in bare.values_list("id", "case_id", "judge_id"):
        ballot = votes[case_id, judge_id]
        ballot[:] = _without_verdict(ballot, pk)
    return dict(votes)


def _votes(case_ids: Iterable[int], judge_ids: Iterable[int], run_id: int | None = None) -> QuerySet[Any]:
    found = Judgment.objects.filter(any_of("case_id", case_ids), any_of("judge__unindexed", judge_ids), run=run_id)
    return found.order_by("id").values_list("case_id", "judge_id", *Vote._fields)


_standing_votes = composed_once(_votes)


@composed_once
def _with_scores(judge_ids: Sequence[int]) -> QuerySet[Any]:
    """The order keeps the subquery on its index, where EXISTS might read the whole table."""
    scored = Judgment.objects.filter(judge=OuterRef("pk"), scores_a__isnull=False, verdict__isnull=False)
    first = Subquery(scored.order_by("judge_id").values("judge_id")[:1])
    judges = Judge.objects.filter(any_of("id", judge_ids), IsNull(first, False), state__criterion="")
    return judges.select_related("criteria").only("criteria__document")


def _scoring(judge_ids: Sequence[int]) -> list[int]:
    """Those that have given scores with a verdict, under a table that has a critical criterion."""
    return [judge.pk for judge in _with_scores(judge_ids) if judge.criteria.table.critical]


def _without_verdict(ballot: Sequence[Vote], judgment_id: int) -> list[Vote]:
    """That judgment gives way where the same verdict was sent again."""
    said = [(vote.order, vote.repeat, vote.verdict) for vote in ballot]
    return [
        vote._replace(verdict=None) if vote.id == judgment_id else vote
        for place, vote in enumerate(ballot)
        if vote.id != judgment_id or said.count(said[place]) == 1
    ]


def stable_verdict(votes: Sequence[Vote]) -> str | None:
    """The verdict given in every order and repeat, if there is one."""
    verdicts = {vote.verdict for vote in votes}
    return verdicts.pop() if len(verdicts) == 1 else None


def confidence_of(votes: Sequence[Vote]) -> float | None:
    """The lowest that came with a verdict. Without any, the share of repeats that give the commonest verdict."""
    if stated := [vote.confidence for vote in votes if vote.confidence is not None]:
        return min(stated)
    verdicts = [vote.verdict for vote in votes if vote.verdict]
    if not verdicts or len({vote.repeat for vote in votes}) < 2:
        return None
    # Laplace's rule: three out of three is likely, not certain.
    return (max(map(verdicts.count, verdicts)) + 1) / (len(verdicts) + 2)


def load_margins(case_ids: Iterable[int], judges: Iterable[Judge]) -> dict[int, float]:
    """By judgment, how far its scores lean to `pass`, or to answer A."""
    by_id = {judge.pk: judge for judge in judges}
    given = Judgment.objects.filter(any_of("case_id", case_ids), any_of("judge__unindexed", by_id), run=None)
    rows = given.filter(Q(scores_a__isnull=False) | Q(score__isnull=False))
    margins = {}
    for pk, judge_id, score, *scores in rows.values_list("id", "judge_id", "score", "scores_a", "scores_b"):
        judge = by_id[judge_id]
        # A bare score needs no mark for this: a rule learns from the labels which way it points.
        margins[pk] = score_margin(judge.table, *scores) if score is None else _own_margin(judge, score)
    return margins


def _own_margin(judge: Judge, score: float) -> float:
    margin = judge.pass_mark.margin(score)
    return score if margin is None else margin
