"""Write the next version of a gold set. Callers hold the cases' locks."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Min, OuterRef, Subquery

from calibration.gold.models import GoldCase, GoldSet, GoldText, GoldVersion
from judgegov.base.access.roles import Actor
from judgegov.base.audit.actions import record
from judgegov.base.audit.digests import to_ranges
from judgegov.base.db import any_of
from judgegov.base.rows import copy_rows, reserve_ids
from review.cases.models import Case
from review.cases.records import WORDS
from review.labels.models import RatingText, Resolution
from review.privacy.retention import recompute

NO_CONSENSUS = "no_consensus"
# Under this, even a judge that makes no mistake can't clear the default gates.
SMALL_SET = 30
# With more of its sample unrated, a representative set is mostly what the queue puts first.
MOST_UNRATED = 0.2
LABEL_FIELDS = ("case_id", "resolution_id", "verdict", "major", "difficulty", "hard_types", "criteria")
Entry = dict[str, Any]  # The label fields, `WORDS`, and optionally `replaces_id` and `removed`.


# Which cases may enter a gold set, and how they are described there.


class SampleFacts(NamedTuple):
    """The traffic that a representative set stands for: cases before `until`, all drawn with one probability."""

    probability: float
    until: int | None = None


def refusal(release_cause: str, verdict: str | None, *, outlives_period: bool) -> str:
    """Why a case stays out, or nothing. `outlives_period`: it is already older than the set would keep it."""
    if outlives_period:
        return "expired"
    return release_cause or ("" if verdict else NO_CONSENSUS)


def difficulty(*, adjudicated: bool, hard_types: Sequence[str]) -> str:
    return "subtle" if adjudicated or hard_types else "clear"


def is_major(*, failed_critical: Sequence[str], impact: str) -> bool:
    return bool(failed_critical) or impact == "high"


def entries_from(resolved: Sequence[tuple[Case, Resolution]]) -> list[Entry]:
    """The reason is the adjudicator's, or else that of the first rater who gave one. Likewise the claims."""
    verdicts = {resolution.review_id: resolution.verdict for _, resolution in resolved}
    texts = RatingText.objects.filter(
        any_of("case_id", (case.pk for case, _ in resolved)), rating__amendment=None
    ).order_by("-rating__is_adjudication", "rating_id")
    said: dict[int, dict[str, Any]] = {}
    for row in texts.values("rating__review", "rating__verdict", *WORDS):
        review_id, verdict = row.pop("rating__review"), row.pop("rating__verdict")
        if review_id in verdicts and verdict == verdicts[review_id]:
            first = said.setdefault(review_id, row)
            chosen = first if first["reason"] else row
            said[review_id] = {**chosen, "claims": first["claims"] or row["claims"]}
    return [
        {
            "case_id": case.pk,
            "resolution_id": resolution.pk,
            "verdict": resolution.verdict,
            "major": is_major(failed_critical=resolution.failed_critical, impact=case.impact),
            "difficulty": difficulty(adjudicated=resolution.kind == "adjudicated", hard_types=case.hard_types),
            "hard_types": case.hard_types,
            "criteria": resolution.criteria or resolution.failed_critical,
            **said.get(resolution.review_id, {}),
        }
        for case, resolution in resolved
    ]


def successor_of(gold_case: GoldCase, **changes: Any) -> Entry:
    text: Mapping[str, Any] = GoldText.objects.filter(gold_case=gold_case).values(*WORDS).first() or {}
    return {**{name: getattr(gold_case, name) for name in LABEL_FIELDS}, **text, "replaces_id": gold_case.pk, **changes}


class NextVersion:
    """A set's next version, open until `freeze`. It holds the set's lock, so versions are written one at a time."""

    def __init__(self, gold_set: GoldSet) -> None:
        self.gold_set = GoldSet.objects.select_for_update(no_key=True).get(pk=gold_set.pk)
        self.previous = self.gold_set.latest
        self.number = self.previous.number + 1 if self.previous else 1
        self.ids: list[int] = []
        self.case_ids: list[int] = []

    def add(self, entries: Sequence[Entry]) -> None:
        ids = reserve_ids(GoldCase, len(entries))
        common = {"gold_set_id": self.gold_set.pk, "since": self.number}
        rows, texts = [], []
        for number, entry in zip(ids, entries, strict=True):
            lineage = {"replaces_id": entry.get("replaces_id"), "removed": entry.get("removed", False)}
            rows.append({"id": number, **common, **lineage, **{name: entry[name] for name in LABEL_FIELDS}})
            if any(map(entry.get, WORDS)):
                text = {name: entry.get(name, "" if name == "reason" else []) for name in WORDS}
                texts.append({"gold_case_id": number, "case_id": entry["case_id"], **text})
        copy_rows(GoldCase, rows)
        copy_rows(GoldText, texts)
        case_ids = [entry["case_id"] for entry in entries]
        if self.gold_set.retention_days:
            apply_set_periods(self.gold_set, case_ids)
        self.ids += ids
        self.case_ids += case_ids

    def freeze(self, actor: Actor, cause: str, probability: float | None = None) -> GoldVersion | None:
        """The new version, or None when nothing changed."""
        if not self.ids:
            return None
        version = GoldVersion(gold_set=self.gold_set, number=self.number, cause=cause, created_by=actor.user)
        version.probability = probability or (self.previous.probability if self.previous else None)
        version.size = version.cases.count()
        version.save()
        facts: dict[str, Any] = {
            "gold_set": self.gold_set.pk,
            "number": self.number,
            "cause": cause,
            "size": version.size,
        }
        facts["case_ids"] = to_ranges(self.case_ids)
        record(actor, "gold.frozen", self.gold_set.workspace_id, version, attest={GoldCase: self.ids}, **facts)
        return version


def apply_set_periods(gold_set: GoldSet, case_ids: Iterable[int], at: datetime | None = None) -> None:
    """A case in gold sets that have periods is kept for the shortest of them, in place of the workspace's."""
    cases = Case.objects.filter(any_of("id", case_ids))
    periods = GoldCase.objects.filter(case=OuterRef("pk")).values("case").annotate(days=Min("gold_set__retention_days"))
    cases.update(retention_days=Subquery(periods.values("days")))
    recompute(gold_set.workspace, cases, at)
