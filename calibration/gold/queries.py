from collections import Counter
from collections.abc import Iterable
from typing import Any

from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.utils import timezone

from calibration.gold.models import GoldCase, GoldSet, GoldText, GoldVersion
from judgegov.base.access.models import Workspace
from judgegov.base.db import any_of
from judgegov.base.errors import Forbidden, NotFound, Refused
from review.authority.grounds import truths_for
from review.cases.models import CaseText, Purpose, has_right, readable
from review.cases.records import WORDS
from review.judges.models import Judge
from review.labels.models import RatingText
from review.labels.rules import told_of_order


def find_set(workspace: Workspace, name: str) -> GoldSet:
    sets = GoldSet.objects.filter(workspace=workspace)
    if gold_set := sets.filter(name=name).first():
        return gold_set
    known = ", ".join(sets.order_by("name").values_list("name", flat=True))
    hint = f"This workspace has: {known}." if known else "Make one under Gold sets (--gold NAME on an import does too)."
    raise NotFound(f"There is no gold set “{name}”. {hint}")


def find_version(workspace: Workspace, name: str, number: int | None = None) -> GoldVersion:
    """A set's latest version, or the one with that number."""
    return version_of(find_set(workspace, name), number)


def version_of(gold_set: GoldSet, number: int | None = None) -> GoldVersion:
    if version := gold_set.latest if number is None else gold_set.versions.filter(number=number).first():
        return version
    if number is not None:
        raise NotFound(f"The gold set “{gold_set}” has no version {number}.")
    raise Refused(f"The gold set “{gold_set}” has no cases yet. Its inbox, under Gold sets, says why.")


def latest_versions(workspace: Workspace) -> QuerySet[GoldVersion]:
    """One for each set that has cases, by the set's name."""
    versions = GoldVersion.objects.filter(gold_set__workspace=workspace).select_related("gold_set")
    return versions.order_by("gold_set__name", "-number").distinct("gold_set__name")


def usable_cases(version: GoldVersion) -> QuerySet[GoldCase]:
    """The survivors: the version's cases that are within retention and still have the gold right."""
    now = timezone.now()
    return version.cases.filter(readable(now, "case__"), has_right(Purpose.GOLD, now, "case__"))


def lost_cases(version: GoldVersion) -> Counter[str]:
    """How many of its cases the version has lost, as `expired` (erasure included) and `no_rights`."""
    now = timezone.now()
    kept = readable(now, "case__")
    counts = version.cases.aggregate(
        kept=Count("pk", filter=kept), usable=Count("pk", filter=kept & has_right(Purpose.GOLD, now, "case__"))
    )
    return +Counter(expired=version.size - counts["kept"], no_rights=counts["kept"] - counts["usable"])


def expert_reasons(
    gold_cases: Iterable[GoldCase], criterion: str = "", *, as_written: bool = False
) -> dict[int, dict[str, Any]]:
    """Reason, evidence and claims by case id, where the expert gave any. Not yet cleared: see `Release.redact`.

    For a criterion, only where that one decided the case: otherwise the reason is about something else.
    """
    relevant = [each.pk for each in gold_cases if not criterion or criterion in each.criteria]
    texts = GoldText.objects.filter(any_of("gold_case_id", relevant))
    source = RatingText.stored.filter(case=OuterRef("case"), reason=OuterRef("reason"))
    source = source.filter(rating__review=OuterRef("gold_case__resolution__review"))
    swapped = Subquery(source.order_by("-rating__is_adjudication", "rating").values("rating__seat__swapped")[:1])
    found = {row.pop("case_id"): row for row in texts.values("case_id", *WORDS, swapped=swapped)}
    for row in found.values():
        if row.pop("swapped") and not as_written:
            row["reason"] = told_of_order(row["reason"])
    return found


def require_unsealed(gold_set: GoldSet) -> None:
    if gold_set.is_sealed:
        raise Forbidden(f"The gold set “{gold_set}” is sealed, so its cases are hidden.")


def unsealed_choices(workspace: Workspace) -> list[tuple[str, str]]:
    """For a form: the sets that have cases, and may be looked at."""
    sets = (version.gold_set for version in latest_versions(workspace))
    return [(each.name, f"{each.name} ({each.purpose})") for each in sets if not each.is_sealed]


def working_half(case_ids: Iterable[int]) -> set[int]:
    """Those that a judge may be tuned on; the others are held out. Content decides, so a case keeps its half."""
    digests = CaseText.stored.filter(any_of("case_id", case_ids)).values_list("case_id", "digest")
    return {case_id for case_id, digest in digests if int(digest[-1], 16) % 2 == 0}


def labelled_for(judge: Judge, entries: Iterable[GoldCase]) -> dict[int, GoldCase]:
    """By case, each with the `verdict` that this judge is measured against. Those without one are left out."""
    by_case = {entry.case_id: entry for entry in entries}
    truths = truths_for(judge, ((case, entry.resolution_id, entry.verdict) for case, entry in by_case.items()))
    for case, verdict in truths.items():
        by_case[case].verdict = verdict
    return {case: entry for case, entry in by_case.items() if case in truths}
