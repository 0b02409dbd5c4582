"""A calibration as the command and the API give it."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from calibration.runs.models import Calibration
from calibration.runs.wording import conclusion
from calibration.stats.gates import Check, Result
from calibration.stats.promotion import Decision
from calibration.stats.scoring import Figures, score


class GoldFigures(BaseModel):
    """Rates are null where they don't apply, or have no cases."""

    cases: int
    agreement: float | None
    fpr: float | None
    fnr: float | None
    per_order_accuracy: float | None
    reversal_disagreement: float | None
    missed_failures: int
    major_missed_failures: int
    no_verdict: int
    lost_to_outage: int = Field(0, description="Cases of `no_verdict` whose call failed. No rate counts them.")
    intervals: dict[str, list[float]] = Field(description="95% Wilson, as [low, high].")
    counts: dict[str, list[int]] = Field(description="Each rate's [k, n].")


class CalibrationSummary(GoldFigures):
    id: int
    created_at: datetime
    judge: str
    baseline: str | None
    mode: str
    gold_set: str
    gold_version: int
    purpose: str
    gold_set_size: int = Field(description="Usable cases: those scored, and those reported apart.")
    conclusion: str
    thresholds: Result
    bounds: list[Check] = Field(description="Every check, with its one-sided bound or p-value.")
    baseline_figures: GoldFigures | None
    low_consensus: GoldFigures | None = Field(description="Cases in low-consensus slices, which no check uses.")
    decision: Decision | None = Field(None, description="This and the next three only for a judge that is not live.")
    checks: dict[str, Result] | None = None
    more_labels: int | None = None
    attempt: int | None = None


def plain(figures: Figures) -> dict[str, Any]:
    estimable = {name: rate for name, rate in figures.rates.items() if rate and rate.n}
    return {
        "cases": figures.size,
        **{name: rate.value if rate else None for name, rate in figures.rates.items()},
        "missed_failures": figures.missed_failures,
        "major_missed_failures": figures.major_missed_failures,
        "no_verdict": figures.no_verdict,
        "lost_to_outage": figures.lost_to_outage,
        "intervals": {name: [rate.low, rate.high] for name, rate in estimable.items()},
        "counts": {name: [rate.count, rate.n] for name, rate in estimable.items()},
    }


def summarise(calibration: Calibration) -> dict[str, Any]:
    """What is stored with the snapshot, so that lists need not read its cases."""
    gate, version, apart = calibration.gate, calibration.gold_version, calibration.observations(apart=True)
    compared = [calibration.checks["beats_baseline"], calibration.checks["no_more_missed_failures"]]
    summary = {
        "judge": calibration.judge.name,
        "baseline": calibration.baseline.name if calibration.baseline else None,
        "mode": calibration.mode,
        "gold_set": version.gold_set.name,
        "gold_version": version.number,
        "purpose": version.gold_set.purpose,
        "gold_set_size": len(calibration.observed),
        **plain(calibration.figures),
        "conclusion": ". ".join(conclusion(calibration)),
        "thresholds": gate.checks["thresholds"],
        "bounds": calibration.checks["thresholds"] + (compared if calibration.is_candidate else []),
        "baseline_figures": plain(calibration.baseline_figures) if calibration.baseline_figures else None,
        "low_consensus": plain(score(apart, pairwise=calibration.workspace.is_pairwise)) if apart else None,
    }
    if calibration.is_candidate:
        wanted = gate.more_labels if gate.decision == Decision.INSUFFICIENT else None
        summary |= {"decision": gate.decision, "checks": gate.checks, "more_labels": wanted}
        summary["attempt"] = calibration.attempt
    return summary


def as_json(calibration: Calibration) -> dict[str, Any]:
    return {"id": calibration.pk, "created_at": calibration.created_at, **calibration.summary}
