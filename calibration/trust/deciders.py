"""The cases in each part of the bar of who decides."""

from itertools import islice
from typing import Literal

from calibration.trust.kept_evidence import present_evidence
from calibration.trust.labels import RULES_ALLOW
from calibration.trust.traffic import TRAITS, traits_of, with_traits
from calibration.trust.trust_map import reach_of
from judgegov.base.access.models import Workspace

Decider = Literal["proven", "unproven", "people"]
TITLES: dict[Decider, str] = {
    "proven": "The judge, proven by audits",
    "unproven": "The judge, allowed but not proven by audits",
    "people": "People",
}
MOST_LISTED = 1000


def cases_decided_by(workspace: Workspace, decider: Decider) -> tuple[list[int], int]:
    """The newest of them, and how many there are."""
    with present_evidence(workspace) as evidence:
        certified, recent = reach_of(evidence)
        alone = evidence.covered & evidence.cells.allowed
    part = recent & {"proven": alone & certified, "unproven": alone & ~certified, "people": ~alone}[decider]
    kinds = {(cell.traits, cell.rules_allow) for cell, is_in in zip(evidence.cells.all, part, strict=True) if is_in}
    total = int(evidence.cells.cases[part].sum())
    routings = with_traits(evidence.basis).order_by("-case")
    rows = (routings if decider == "people" else routings.filter(RULES_ALLOW)).values_list(
        "case", "rules_allow", *TRAITS
    )
    found = (case for case, allowed, *traits in rows.iterator() if (traits_of(traits), allowed) in kinds)
    return list(islice(found, min(total, MOST_LISTED))), total
