"""What every bias audit reports, in one shape: figures, their breakdowns, and the cases behind them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from pydantic import BaseModel, Field

from calibration.stats.bias import Finding, finding, with_least_width
from calibration.stats.effects import Effect
from calibration.stats.rates import rate


class BiasFigure(BaseModel):
    key: str
    label: str
    unit: Literal["rate", "effect", "number"] = Field(description="An effect is a difference of two shares.")
    count: int | None = None
    n: int
    value: float | None
    low: float | None = None
    high: float | None = None
    finding: Finding | None = Field(None, description="Set on the figures that are tests.")
    note: str = ""
    case_ids: list[int] = Field([], description="The cases that it counts.")


class BiasBreakdown(BaseModel):
    title: str
    figures: list[BiasFigure]


class BiasSide(BaseModel):
    """Somebody's verdict on a case. Its reason is looked up when it is shown, since erasure may have taken it."""

    label: str
    verdict: str | None
    criteria: Sequence[str] = ()
    judgment_id: int | None = None
    call_id: int | None = None
    gold_case_id: int | None = None
    variant_id: int | None = None


class BiasExhibit(BaseModel):
    case_id: int
    group: str
    note: str = ""
    sides: list[BiasSide]


class BiasReport(BaseModel):
    finding: Finding
    conclusion: str
    figures: list[BiasFigure]
    breakdowns: list[BiasBreakdown] = []
    exhibits: list[BiasExhibit] = []

    def figure(self, key: str) -> BiasFigure:
        return next(figure for figure in self.figures if figure.key == key)


def rate_figure(key: str, label: str, hits: Mapping[int, bool], note: str = "") -> BiasFigure:
    """The share of cases, given by id, for which something holds."""
    case_ids = [case_id for case_id, hit in hits.items() if hit]
    share = rate(len(case_ids), len(hits)).as_json()
    return BiasFigure(key=key, label=label, unit="rate", note=note, case_ids=case_ids, **share)


def effect_figure(
    key: str,
    label: str,
    effect: Effect,
    note: str = "",
    *,
    case_ids: Iterable[int] = (),
    tested: bool = True,
    floor: float = -1,
) -> BiasFigure:
    """An effect that is not estimable is no test, and so has no part in the audit's finding."""
    effect = with_least_width(effect, floor)
    result = finding(effect) if tested and effect.value is not None else None
    return BiasFigure(
        key=key, label=label, unit="effect", note=note, finding=result, case_ids=list(case_ids), **effect.as_json()
    )


def conclude(figures: Sequence[BiasFigure], found: Mapping[str, tuple[str, str]], clear: str) -> tuple[Finding, str]:
    """Any test that finds a bias decides. `found` has each test's sentence for a positive and a negative effect."""
    tests = [figure for figure in figures if figure.finding]
    if biased := [(figure.key, figure.value or 0) for figure in tests if figure.finding == "biased"]:
        return "biased", " ".join(found[key][value < 0].format(f"{abs(value) * 100:.0f}") for key, value in biased)
    if tests and all(figure.finding == "clear" for figure in tests):
        return "clear", clear
    if not tests:
        return "insufficient_evidence", "These cases allow no test of this bias. Each figure says what it needs."
    unsettled = ", ".join(figure.label.lower() for figure in tests if figure.finding != "clear")
    return "insufficient_evidence", f"No bias shows, but more cases are needed to rule one out ({unsettled})."
