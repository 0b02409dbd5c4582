"""A judge that is a cut on another's score. It has that judge's judgments, with the verdicts drawn anew."""

from collections.abc import Mapping, Sequence
from typing import Any

from review.judges.judgments import Judged
from review.judges.kinds.composite import Composite


class Cut(Composite):
    def derive(self, heard: Sequence[Judged]) -> list[Judged]:
        return [self.accept(each) for each in heard]

    def accept(self, sent: Judged) -> Judged:
        fields, said = sent
        return under_cut(fields, **self.judge.settings) | {"judge_id": self.judge.pk}, said


def score_of(judgment: Mapping[str, Any], criterion: str) -> float | None:
    """That criterion's or, without one, the judge's bare score, or else the probability of `pass`."""
    if not criterion and judgment["score"] is not None and judgment["failure"] in ("", "unmarked"):
        return judgment["score"]
    if judgment["verdict"] is None:
        return None
    if criterion:
        return (judgment["scores_a"] or {}).get(criterion)
    if (confidence := judgment["confidence"]) is None:
        return None
    return confidence if judgment["verdict"] == "pass" else round(1 - confidence, 12)


def under_cut(judgment: Mapping[str, Any], *, cut: float, criterion: str, up_to: bool = False) -> dict[str, Any]:
    """The `Judgment` fields once the cut has spoken. No cut passes an answer that fails a critical criterion.

    Scores from the cut pass or, where a low score is the good one, those `up_to` it.
    """
    score = score_of(judgment, criterion)
    if score is None:
        return {**judgment, "verdict": None, "failure": judgment["failure"] or "incomplete"}
    clears = score <= cut if up_to else score >= cut
    verdict = "pass" if clears and not judgment["failed_critical"] else "fail"
    confidence = judgment["confidence"]
    if confidence is not None and judgment["verdict"] not in (None, verdict):
        confidence = round(1 - confidence, 12)
    return {**judgment, "verdict": verdict, "failure": "", "confidence": confidence}
