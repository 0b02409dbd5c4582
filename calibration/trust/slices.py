"""What a certificate for a slice covers."""

from collections.abc import Iterator

from calibration.stats.certification import CONFIDENCE_GRID
from judgegov.base.access.models import Workspace
from review.authority.state import DEFAULT_IMPACTS
from review.cases.slices import _VERDICTS, Slice, Traits


def verdicts_of(workspace: Workspace) -> list[Slice]:
    """The conditions that split a slice into what is certified apart. Approvals come first."""
    return [{}] if workspace.is_pairwise else [{"verdict": verdict} for verdict in _VERDICTS]


def is_rejection(slice_: Slice) -> bool:
    return slice_.get("verdict") == "fail"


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
    if traits.release:
        yield "release", traits.release
    if traits.confidence is not None:
        yield from (("confidence", str(least)) for least in CONFIDENCE_GRID if traits.confidence >= least)
