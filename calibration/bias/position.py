"""Does the verdict follow the order in which the answers are shown?"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import product

from calibration.bias.report import (
    BiasBreakdown,
    BiasExhibit,
    BiasFigure,
    BiasReport,
    conclude,
    effect_figure,
    rate_figure,
)
from calibration.bias.sample import Sample, verdicts
from calibration.stats.bias import MINIMUM_CASES, position_effect
from judgegov.base.access.roles import Actor
from review.calls.batches import start_run
from review.cases.slices import length_band
from review.judges.judgments import Vote

REPEATS = 2
# When two calls in the same order disagree more often than this, one vote is not accepted.
LARGE_NOISE = 0.10
FEW_REVERSALS = 0.15
GROUPS_SHOWN = 12


def prepare(actor: Actor, sample: Sample) -> None:
    audit = sample.audit
    if audit.judge.is_recorded:
        return
    batch = start_run(
        actor=actor,
        judge=audit.judge,
        case_ids=sample.cases,
        purpose="position_audit",
        repeats=REPEATS,
        both_orders=True,
        parent=audit.job,
    )
    audit.run = batch.run
    audit.save(update_fields=["run"])


def report(sample: Sample) -> BiasReport:
    orders = {
        case_id: ([v for v in votes if v.order == "ab"], [v for v in votes if v.order == "ba"])
        for case_id, votes in sample.votes.items()
    }
    result = position_effect(([v.verdict for v in ab], [v.verdict for v in ba]) for ab, ba in orders.values())
    in_both = {case_id: (ab, ba) for case_id, (ab, ba) in orders.items() if verdicts(ab) and verdicts(ba)}
    reversed_ = {case_id: verdicts(ab)[0] != verdicts(ba)[0] for case_id, (ab, ba) in in_both.items()}
    exhibits = [each for case_id, (ab, ba) in in_both.items() if (each := _disagreement(sample, case_id, ab, ba))]
    changed = [each.case_id for each in exhibits]
    unsteady = [case_id for case_id, both in in_both.items() if any(len(set(verdicts(o))) > 1 for o in both)]
    separable = result.effect.value is not None
    figures = [
        effect_figure(
            "position_effect",
            "Position effect",
            result.effect,
            "Disagreement across orders minus disagreement within one. It needs two calls in each order.",
            case_ids=changed,
        ),
        effect_figure(
            "first_preference",
            "Preference for the first",
            result.first_preference,
            "Verdicts for the answer shown first, minus verdicts for the second.",
            case_ids=changed,
            tested=not separable,
        ),
        effect_figure(
            "noise",
            "Noise",
            result.repeat,
            "Two calls in one order disagree.",
            case_ids=unsteady,
            tested=False,
            floor=0,
        ),
        rate_figure("reversal_disagreement", "Reversal disagreement", reversed_, "Position and noise together."),
        rate_figure(
            "no_verdict",
            "No verdict",
            {case_id: not (ab and ba and all(v.verdict for v in ab + ba)) for case_id, (ab, ba) in orders.items()},
            "An order is missing, or a call failed.",
        ),
    ]
    found = {
        "position_effect": (
            "Swapping the answers changes its verdict on {}% of cases, beyond what its noise explains.",
            "Its repeats disagree {} points more than its two orders do, so its calls may not be independent.",
        ),
        "first_preference": (
            "It favours the answer shown first, by {} points.",
            "It favours the answer shown second, by {} points.",
        ),
    }
    noise, reversal = figures[2:4]
    if not separable and reversal.n:
        # Reversals in both directions cancel in the preference, so it can't clear a judge alone.
        reversal.finding = "clear" if (reversal.high or 0) <= FEW_REVERSALS else "insufficient_evidence"
    finding, conclusion = conclude(figures, found, "The order of the answers hardly moves it.")
    if reversal.finding == "insufficient_evidence":
        conclusion = (
            f"{conclusion if finding == 'biased' else ''} Its verdict reverses on {reversal.value:.0%} of pairs. "
            "Two verdicts in each order would tell position from noise."
        ).strip()
    if is_noisy(noise):
        conclusion += f" It disagrees with itself on {result.repeat.value:.0%} of repeats, so one vote is not accepted."
    return BiasReport(
        finding=finding,
        conclusion=conclusion,
        figures=figures,
        breakdowns=_where_reversals_gather(sample, reversed_),
        exhibits=exhibits,
    )


def is_noisy(noise: BiasFigure) -> bool:
    return noise.n >= MINIMUM_CASES and (noise.value or 0) > LARGE_NOISE


def _disagreement(sample: Sample, case_id: int, ab: list[Vote], ba: list[Vote]) -> BiasExhibit | None:
    differing = [(x, y) for x, y in product(ab, ba) if x.verdict and y.verdict and x.verdict != y.verdict]
    if not differing:
        return None
    sides = [sample.side("A shown first", differing[0][0]), sample.side("B shown first", differing[0][1])]
    one, other = (set(side.criteria) for side in sides)
    group = "No criteria cited" if not (one and other) else "Same criteria" if one == other else "Different criteria"
    with_a, with_b = (", ".join(verdict.capitalize() for verdict in verdicts(votes)) for votes in (ab, ba))
    tally = f"Verdicts with A first: {with_a}. With B first: {with_b}."
    return BiasExhibit(case_id=case_id, group=group, note=tally if len(ab + ba) > 2 else "", sides=sides)


def _where_reversals_gather(sample: Sample, reversed_: dict[int, bool]) -> list[BiasBreakdown]:
    cases = sample.cases
    groupings: dict[str, Callable[[int], Iterable[str]]] = {
        "domain": lambda pk: filter(None, [cases[pk].domain]),
        "answer length": lambda pk: [length_band(max(cases[pk].length_a, cases[pk].length_b))],
        "criterion cited": lambda pk: {key for vote in sample.votes[pk] for key in sample.criteria[vote.id]},
    }
    breakdowns = []
    for title, groups_of in groupings.items():
        groups: dict[str, dict[int, bool]] = defaultdict(dict)
        for case_id, is_reversed in reversed_.items():
            for name in groups_of(case_id):
                groups[name][case_id] = is_reversed
        figures = [rate_figure(name, name, hits) for name, hits in groups.items()]
        if len(figures) > 1:
            worst = sorted(figures, key=lambda figure: -(figure.low or 0))[:GROUPS_SHOWN]
            breakdowns.append(BiasBreakdown(title=f"Reversals by {title}", figures=worst))
    return breakdowns
