"""Checks and conclusions as sentences, the same on pages, in commands and in reports."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from calibration.runs.models import Calibration
from calibration.stats.chance import against_chance
from calibration.stats.cuts import paired_gain
from calibration.stats.gates import Check, Result
from calibration.stats.promotion import Gate, GateDecision, labels_to_settle
from calibration.stats.scoring import Figures, score
from review.authority.gate import explain
from review.judges.queries import model_changed

TITLES = {
    "agreement": "Agreement",
    "fpr": "False passes (FPR)",
    "fnr": "False fails (FNR)",
    "per_order_accuracy": "Accuracy in each order",
    "reversal_disagreement": "Reversal disagreement",
    "missed_failures": "Missed failures",
    "major_missed_failures": "Missed major failures",
    "no_verdict": "No verdict",
    "lost_to_outage": "Lost to an outage",
    "beats_baseline": "Beats the baseline",
    "not_worse": "Not worse than the baseline",
    "no_more_missed_failures": "No more missed failures",
    "position_effect": "Position effect",
    "scoring_delta": "Scoring delta",
    "blind_agreement": "Agreement with blind review",
    "catches_failures": "Catches failures",
    "picks_winners": "Picks the winner",
    "false_passes": "False passes",
}
MEANINGS = {
    "reversal_disagreement": "how often its winner changes when the answers swap places",
    "scoring_delta": "how far it has moved from what it said before",
}
ALWAYS = {
    "pass": "Always passing agrees",
    "fail": "Always failing agrees",
    "a": "Always A agrees",
    "b": "Always B agrees",
}
OPEN_QUESTIONS = {
    "agreement": "its agreement",
    "fpr": "its false passes",
    "fnr": "its false fails",
    "reversal_disagreement": "its reversal disagreement",
    "not_worse": "whether it is not worse",
    "no_more_missed_failures": "whether it misses more failures",
}
FLOORS = ("agreement", "blind_agreement")
HEADLINES = {
    GateDecision.PROMOTE: "Fit to promote",
    GateDecision.BETTER: "Better, though only the comparison with the live judge can promote",
    GateDecision.REJECT: "Stays in shadow",
    GateDecision.INSUFFICIENT: "Not enough evidence yet",
    Result.PASS: "Meets the thresholds",
    Result.FAIL: "Misses the thresholds",
}


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


def title_of(check: Check) -> str:
    name, _, subject = check.name.partition(":")
    return f"{TITLES[name]} ({subject})" if subject else TITLES[name]


def explained_title(check: Check) -> str:
    """For somebody who is to sign, and may not know the measure."""
    meaning = MEANINGS.get(check.name.partition(":")[0])
    return f"{title_of(check)}, or {meaning}" if meaning else title_of(check)


def limit_of(check: Check) -> str:
    return f"{'at least' if check.name in FLOORS else 'at most'} {check.limit * 100:.3g}%"


def p_value(check: Check) -> str:
    return "p < 0.001" if (check.bound or 0) < 0.001 else f"p = {check.bound:.2g}"


def describe(check: Check) -> str:
    """What was measured, against what limit, and what would settle it."""
    if check.name.startswith(("catches_failures", "picks_winners", "false_passes")):
        return explain(check)
    more = f" About {plural(check.more, 'more case')} would settle it." if check.more else ""
    if check.value is None or check.bound is None:
        return f"Not estimable on these cases.{more}"
    if check.name == "beats_baseline":
        lead = plural(abs(check.count or 0), "more case" if check.value >= 0 else "fewer case")
        found = f"Right on {lead} in {check.n:,}" if check.count else f"No difference in {plural(check.n, 'case')}"
        return f"{found}; McNemar {p_value(check)}, and must be at most {check.limit:.3g}.{more}"
    if check.name in ("no_more_missed_failures", "not_worse"):
        count, noun = check.count or 0, "error" if check.name == "not_worse" else "miss"
        change = plural(abs(count), f"{'more' if count > 0 else 'fewer'} {noun}") if count else "No difference"
        bound = f"the change is at most {check.bound * 100:+.1f} points, and must be under {check.limit * 100:+.3g}"
        return f"{change} in {plural(check.n, 'case')}; {bound}.{more}"
    counted = f"{check.count:,}/{check.n:,}" if check.count is not None else plural(check.n, "case")
    side = "lower" if check.name in FLOORS else "upper"
    clears = check.bound >= check.limit if check.name in FLOORS else check.bound <= check.limit
    if clears and check.result == Result.INSUFFICIENT and not more:
        more = " It can't pass, because some cases are left out or lack a verdict or an order."
    return f"{check.value:.1%} ({counted}), {side} bound {check.bound:.1%}; must be {limit_of(check)}.{more}"


def breaches(checks: list[Check] | tuple[Check, ...]) -> str:
    failed = [check for check in checks if check.result == Result.FAIL]
    return " ".join(f"{title_of(check)}: {check.value:.1%}, and must be {limit_of(check)}." for check in failed)


def conclusion(calibration: Calibration, gate: Gate | None = None) -> tuple[str, str]:
    """A headline and its reason. Missed failures come first, whatever else went well or badly."""
    gate = gate or calibration.gate
    if not calibration.is_candidate:
        result = gate.checks["thresholds"]
        if result == Result.PASS:
            return HEADLINES[result], "Every bound clears its limit."
        return HEADLINES[result], breaches(gate.thresholds) or _still_open(calibration, list(gate.thresholds))
    checks = [gate.no_more_missed_failures, gate.beats_baseline, *gate.thresholds]
    if gate.decision == GateDecision.INSUFFICIENT:
        return HEADLINES[gate.decision], _still_open(calibration, checks)
    wins = gate.beats_baseline
    if gate.no_more_missed_failures.result == Result.FAIL:
        reason = _more_misses(calibration)
    elif gate.decision == GateDecision.REJECT:
        reason = breaches(gate.thresholds) or f"It does no better than {calibration.baseline}. {describe(wins)}"
    elif wins.name == "not_worse":
        reason = f"It is not worse than {calibration.baseline}, misses no more failures, and meets the thresholds."
    else:
        reason = (
            f"It is right on {plural(wins.count or 0, 'more case')} than {calibration.baseline} "
            f"({p_value(wins)}), misses no more failures, and meets the thresholds."
        )
    if calibration.is_comparison:
        return "Falls short" if gate.decision == GateDecision.REJECT else HEADLINES[GateDecision.BETTER], reason
    return HEADLINES[gate.decision], reason


def outages(calibration: Calibration) -> str:
    sides = {"judge": calibration.judge, "baseline": calibration.baseline}
    lost = [f"{judge} on {plural(count, 'case')}" for of, judge in sides.items() if (count := calibration.lost(of))]
    advice = "That counts for nobody and against nobody. Calibrate again once the calls get through."
    return f"Calls failed to reach {' and '.join(lost)}. {advice}" if lost else ""


def _more_misses(calibration: Calibration) -> str:
    ours, theirs, baseline = calibration.figures, calibration.baseline_figures, calibration.baseline
    assert theirs is not None
    if (major := ours.major_missed_failures - theirs.major_missed_failures) > 0:
        counts = f"{ours.major_missed_failures:,} against {theirs.major_missed_failures:,}"
        return f"It misses {plural(major, 'more major failure')} than {baseline} ({counts})."
    more = ours.missed_failures - theirs.missed_failures
    if calibration.workspace.is_pairwise:
        what, unit = f"picks the wrong winner in both orders on {plural(more, 'more pair')}", ""
    else:
        what, unit = f"passes {plural(more, 'more failing answer')}", " false passes"
    return f"It {what} than {baseline} ({ours.missed_failures:,}{unit} against {theirs.missed_failures:,})."


def _still_open(calibration: Calibration, checks: list[Check]) -> str:
    if apart := sum(row["apart"] for row in calibration.observed):
        return f"Low-consensus slices hold {plural(apart, 'case')}; nothing can pass until their review is closed."
    if model := calibration.checks.get("other_model"):
        return model_changed(calibration.judge, model)
    if unrated := calibration.checks.get("unrated"):
        return (
            f"{calibration.gold_version} lacks {plural(unrated, 'drawn case')} that nobody had rated, "
            "so it does not stand for traffic. Rate them, and admit again."
        )
    if outage := outages(calibration):
        return outage
    if not calibration.observed and calibration.judge.criterion:
        return f"No label in {calibration.gold_version} scores {calibration.judge.criterion}."
    if not any(row["judge"] for row in calibration.observed):
        how = " Export the gold set, judge it, and import the verdicts." if calibration.judge.is_recorded else ""
        return f"{calibration.judge} has no judgments on these cases.{how}"
    if calibration.figures.no_verdict == calibration.figures.size:
        return (
            f"None of the judgments of {calibration.judge} on these cases has a usable verdict. "
            "A judgment with scores needs one for every critical criterion."
        )
    if calibration.workspace.is_pairwise and (untested := sum(s.in_one_order for s in calibration.observations())):
        return f"It judged {plural(untested, 'pair')} in one order only; the thresholds can't pass without both."
    if calibration.is_candidate and not calibration.baseline_figures:
        return (
            f"{calibration.baseline} has no judgments on these cases."
            if calibration.is_comparison
            else "There is no live judge with judgments on these cases to compare it with."
        )
    unsettled = [check for check in checks if check.result == Result.INSUFFICIENT]
    names = ", ".join(
        f"whether it beats {calibration.baseline} ({p_value(check)})"
        if check.name == "beats_baseline"
        else OPEN_QUESTIONS[check.name]
        for check in unsettled
    )
    if more := labels_to_settle(unsettled):
        return f"Still open: {names}. About {plural(more, 'more label')} would settle it if the rates hold."
    return f"Still open: {names}. More cases like these are unlikely to settle it."


# A calibration as the command and the API give it.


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
    intervals: dict[str, list[float]] = Field(description="95%, as [low, high]. Wilson's for a rate.")
    counts: dict[str, list[int]] = Field(description="Each rate's [k, n].")


class CalibrationSummary(GoldFigures):
    id: int
    created_at: datetime
    judge: str
    criterion: str | None = Field(None, description="Of a criterion's judge: every figure is about that alone.")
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
    decision: GateDecision | None = Field(
        None, description="This and the next three only for a judge that is not live."
    )
    checks: dict[str, Result] | None = None
    more_labels: int | None = None
    attempt: int | None = None
    gain: float | None = Field(None, description="Over the baseline: in balanced accuracy, or for pairs in agreement.")
    kappa: float | None = Field(None, description="Cohen's. This and the next two are absent from older calibrations.")
    balanced_accuracy: float | None = Field(None, description="The mean of its agreement on each of people's verdicts.")
    always: dict[str, float | None] | None = Field(None, description="The agreement of always giving each verdict.")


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
        "criterion": calibration.judge.criterion or None,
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
    chance = against_chance(calibration.observations(), pairwise=calibration.workspace.is_pairwise)
    summary["always"] = {verdict: agreement.value for verdict, agreement in chance.always.items()}
    for name, found in (("kappa", chance.kappa), ("balanced_accuracy", chance.balanced_accuracy)):
        summary[name] = found.value
        if found.value is not None:
            summary["intervals"][name] = [found.low, found.high]
    if calibration.is_candidate:
        wanted = gate.more_labels if gate.decision == GateDecision.INSUFFICIENT else None
        summary |= {"decision": calibration.decision, "checks": gate.checks, "more_labels": wanted}
        summary["attempt"] = calibration.attempt
        sides = calibration.observations(), calibration.observations("baseline")
        if (gain := paired_gain(*sides, balanced=not calibration.workspace.is_pairwise)).value is not None:
            summary["gain"], summary["intervals"]["gain"] = gain.value, [gain.low, gain.high]
    return summary


def as_json(calibration: Calibration) -> dict[str, Any]:
    return {"id": calibration.pk, "created_at": calibration.created_at, **calibration.summary}
