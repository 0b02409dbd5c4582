"""What a person's answer means, and when answers settle a review."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from judgegov.base.errors import Refused
from review.cases.content import fold
from review.cases.records import LabelRecord
from review.criteria.rules import bad_claims, failed_by_claims, failed_critical, is_complete, pointwise_verdict
from review.criteria.table import Table

_OTHER_SIDE = {"a": "b", "b": "a", "answer_a": "answer_b", "answer_b": "answer_a"}


def other_side(verdict: str | None) -> str | None:
    return _OTHER_SIDE.get(verdict or "", verdict)


def told_of_order(reason: str) -> str:
    """A reason that was written with B shown first, for wherever it goes without its rating's seat."""
    return reason and f"[B was shown first, so “A” here means answer B, and “B” answer A.] {reason}"


def unswap(answer: LabelRecord) -> LabelRecord:
    """An answer to a pair that was shown B first, in terms of A and B (and the other way round)."""
    evidence = [
        {**quote, "source": _OTHER_SIDE.get(quote["source"], quote["source"])} if "source" in quote else quote
        for quote in answer.evidence
    ]
    return answer.model_copy(
        update={
            "verdict": other_side(answer.verdict),
            "scores_a": answer.scores_b,
            "scores_b": answer.scores_a,
            "failed_a": answer.failed_b,
            "failed_b": answer.failed_a,
            "evidence": evidence,
        }
    )


def rating_fields(answer: LabelRecord, table: Table, *, pairwise: bool) -> dict[str, Any]:
    """The `Rating` fields that follow from an answer which fits the table."""
    scores_a = answer.scores_a if pairwise else answer.scores
    failed_a, verdict = {*answer.failed_a, *failed_critical(table, scores_a)}, answer.verdict
    if not pairwise:
        failed_a.update(failed_by_claims(table, answer))
        if verdict == "fail" and not scores_a:
            failed_a |= {criterion.key for criterion in table.critical if criterion.key in answer.criteria}
        verdict = "fail" if failed_a else pointwise_verdict(table, answer)  # type: ignore[assignment]
    return {
        "verdict": verdict,
        "scores_a": scores_a or None,
        "scores_b": answer.scores_b or None,
        "criteria": answer.criteria,
        "failed_a": sorted(failed_a),
        "failed_b": sorted({*answer.failed_b, *failed_critical(table, answer.scores_b)}),
    }


def check_answer(answer: LabelRecord, table: Table, *, pairwise: bool) -> None:
    """What is asked of a rater here, beyond what an imported label must meet."""
    all_scores = (answer.scores, answer.scores_a, answer.scores_b)
    if not all(is_complete(table, scores) for scores in all_scores):
        raise Refused("Score every critical criterion.", field="scores")
    if not (answer.verdict or answer.scores or bad_claims(answer.claims)):
        raise Refused("Give a verdict.", field="verdict")
    if answer.verdict in ("a", "b") and table.criteria and not answer.criteria:
        raise Refused("Name the criteria that decided it.", field="criteria")
    for quote in answer.evidence:
        if quote.get("criterion") and quote["criterion"] not in table.by_key:
            raise Refused(f"The evidence names {quote['criterion']}, which is not a criterion.", field="evidence")
    for claim in answer.claims:
        if claim["verdict"] == "supported" and not (claim.get("source") or claim.get("passage")):
            raise Refused("A supported claim needs its source or passage.", field="claims")
    failed = answer.failed_a or answer.failed_b or any(failed_critical(table, scores) for scores in all_scores)
    if failed and not (answer.reason.strip() or bad_claims(answer.claims)):
        raise Refused("A failed critical criterion needs a reason.", field="reason")


def check_sentences(sentences: Sequence[str], marked: Sequence[str]) -> None:
    """Each needs a mark. A program may quote a part of a sentence, or several at once."""
    wanted, given = list(map(fold, sentences)), set(map(fold, marked)) - {""}
    loose = given - set(wanted)
    left = [
        sentence
        for sentence, folded in zip(sentences, wanted, strict=True)
        if folded not in given and not any(quote in folded or folded in quote for quote in loose)
    ]
    if left:
        count = f"{len(left)} of {len(sentences)}"
        raise Refused(f"Mark every sentence. Still open: {count}, the first being “{left[0][:80]}”.", field="claims")


class Outcome(NamedTuple):
    kind: str
    verdict: str | None = None
    criteria: Sequence[str] = ()
    failed_critical: Sequence[str] = ()


def outcome_of(ratings: Sequence[dict[str, Any]], kind: str = "consensus") -> Outcome | None:
    """What these ratings come to, or None when they differ and an adjudicator must look."""
    verdicts = {rating["verdict"] for rating in ratings}
    if len(verdicts) != 1:
        return None
    verdict = verdicts.pop()
    if verdict is None:
        return Outcome("unratable")
    losers = {"a": ["failed_b"], "b": ["failed_a"]}.get(verdict, ["failed_a", "failed_b"])
    return Outcome(
        kind,
        verdict,
        sorted({key for rating in ratings for key in rating["criteria"]}),
        sorted({key for rating in ratings for side in losers for key in rating[side]}),
    )
