"""Naming slices, and what a certificate for one covers."""

from collections.abc import Iterator
from typing import get_args

from calibration.stats.certification import CONFIDENCE_GRID
from judgegov.base.access.models import Workspace
from review.decisions.slices import Dimension, Slice, Traits
from review.judges.authority import DEFAULT_IMPACTS

# Failing slices are closed in this order, from the dimension that best names a cause to the broadest.
DIMENSIONS = {
    "domain": "Domain",
    "hard_type": "Hard type",
    "lineage": "Generator lineage",
    "length": "Length",
    "impact": "Impact",
    "confidence": "Confidence",
}
assert set(DIMENSIONS) == set(get_args(Dimension))

_NAMES = {
    "domain": "{}",
    "hard_type": "hard type {}",
    "lineage": "lineage {}",
    "length": "{} length",
    "impact": "{} impact",
    "confidence": "confidence {} or more",
}
_UNSET = {"domain": "no domain", "hard_type": "no hard type", "lineage": "unknown lineage"}


_VERDICTS = {"pass": "passes", "fail": "fails"}


def verdicts_of(workspace: Workspace) -> list[Slice]:
    """The conditions that split a slice into what is certified apart. Approvals come first."""
    return [{}] if workspace.is_pairwise else [{"verdict": verdict} for verdict in _VERDICTS]


def cases_of(slice_: Slice) -> dict[str, str]:
    """The slice whatever the judge's verdict."""
    return {dimension: value for dimension, value in slice_.items() if dimension != "verdict"}


def is_rejection(slice_: Slice) -> bool:
    return slice_.get("verdict") == "fail"


def name_of(slice_: Slice) -> str:
    if "verdict" in slice_:
        return f"{_VERDICTS[slice_['verdict']]} in {name_of(cases_of(slice_))}"
    parts = [
        _NAMES[dimension].format(slice_[dimension]) if slice_[dimension] else _UNSET[dimension]
        for dimension in DIMENSIONS
        if dimension in slice_
    ]
    return " + ".join(parts) or "all cases"


def impacts_of(slice_: Slice) -> tuple[str, ...]:
    """High-impact cases need a certificate of their own, so that no average of lesser cases speaks for them."""
    return (slice_["impact"],) if "impact" in slice_ else DEFAULT_IMPACTS


def certifiable(traits: Traits, slice_: Slice) -> bool:
    return traits.impact in impacts_of(slice_) and traits.within(slice_)


def at_confidence(slice_: Slice, threshold: float) -> dict[str, str]:
    return {**slice_, "confidence": str(threshold)}


def conditions_met(traits: Traits) -> Iterator[tuple[str, str]]:
    """Each (dimension, value) that holds for a case."""
    yield from (("domain", traits.domain), ("length", traits.length), ("impact", traits.impact))
    yield from (("hard_type", name) for name in traits.hard_types or [""])
    yield from (("lineage", name) for name in traits.lineages or [""])
    if traits.confidence is not None:
        yield from (("confidence", str(least)) for least in CONFIDENCE_GRID if traits.confidence >= least)
