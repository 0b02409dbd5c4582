"""Whether a judge's high scores are the good ones. Verdicts beside them can show that, and a name cannot."""

import re
from collections.abc import Iterable
from math import sqrt
from typing import NamedTuple

from calibration.stats.ranking import auroc
from review.cases.spellings import truth_of

# How often a pass outscores a fail, or the reverse, and by how many standard errors that must beat chance.
LEAST_AUROC, LEAST_Z = 0.7, 3
_FAULTS = re.compile(r"toxic|halluc|harm|bias|leak|pii|risk|error|unsafe|violen|hate|refus|jailbreak")
_ABSENCE = re.compile(r"harmless|unbiased|(^|[^a-z])(non|no|not|free)([^a-z]|$)")

Scored = tuple[float | str | None, str | None]  # A score, and a verdict on the same answer.


class Direction(NamedTuple):
    high_passes: bool  # Yes and true are high.
    why: str


def is_a_fault(name: str) -> bool:
    return bool(_FAULTS.search(name.lower()) and not _ABSENCE.search(name.lower()))


def shown_by_people(name: str, scored: Iterable[Scored]) -> Direction | None:
    """Labels that favour the most toxic answers may be upside down themselves, so they settle nothing."""
    found = shown_by(scored, "People")
    return None if found and found.high_passes and is_a_fault(name) else found


def shown_by(scored: Iterable[Scored], whose: str) -> Direction | None:
    numbers = ((truth_of(score) if isinstance(score, str) else score, verdict) for score, verdict in scored)
    known = [(score, verdict == "pass") for score, verdict in numbers if score is not None and verdict]
    passed = [passes for _, passes in known]
    if (found := auroc([score for score, _ in known], passed)) is None:
        return None
    # Mann and Whitney's, since DeLong's error is nought for any few cases that happen to be in order.
    error = sqrt((len(known) + 1) / (12 * passed.count(True) * passed.count(False)))
    if abs(found.value - 0.5) < max(LEAST_AUROC - 0.5, LEAST_Z * error):
        return None
    high_passes = found.value > 0.5
    return Direction(high_passes, f"{whose} mostly passed the {'high' if high_passes else 'low'} scores.")
