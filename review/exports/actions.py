"""Exports. A case leaves only with the export right, within retention, and cleared of personal data."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import orjson
from django.db.models import Count, Exists, OuterRef, QuerySet
from django.utils import timezone

from calibration.gold.models import GoldVersion
from calibration.gold.queries import expert_reasons, lost_cases, require_unsealed, usable_cases
from judgegov.base.access.models import User, Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.audit.digests import to_ranges
from judgegov.base.audit.models import Event
from judgegov.base.db import any_of
from judgegov.base.errors import Conflict, Refused
from review.cases.models import Case, Purpose, has_right, readable
from review.criteria.models import CriteriaVersion
from review.criteria.rules import failed_critical
from review.exports import stored_records as stored
from review.exports import writing
from review.exports.stored_records import Record, Releases
from review.imports.formats.columns import REPORTS, record_columns
from review.labels.blindness import masked, masked_among
from review.labels.by_criterion import CriterionLabels
from review.labels.models import Review
from review.privacy.release import EXPIRED, NO_RIGHTS, Release, release, remedy

FIRST_BATCH, LARGEST_BATCH = 50, 1000
BATCH_BYTES = 16 * 2**20
FINISHED = "export.finished"
SUBJECTS = ("cases", "ratings", "decisions")
MASKED, SEALED, LOST = "masked", "sealed", "lost"
# What each export holds beside the case: the kinds of opinion, and the reports.
CONTENTS = {
    "cases": (("judgment", "label"), ("decision", "review")),
    "ratings": (("label",), ("review",)),
    "decisions": ((), ("decision",)),
    "gold": (("judgment", "label"), ("gold",)),
}
_EXPLANATIONS = {
    MASKED: "You may still have to rate them blind. A colleague who doesn't rate can export them.",
    SEALED: "They belong to a sealed gold set.",
    LOST: "They have lost the gold right or expired since this version was frozen.",
}


def explanation(cause: str) -> str:
    return _EXPLANATIONS.get(cause) or remedy(cause, Purpose.EXPORT)


def recent_exports(workspace: Workspace) -> QuerySet[Event]:
    """A download can't say what it left out, so its audit event does."""
    events = Event.objects.filter(workspace_id=workspace.pk, action=FINISHED).order_by("-id")
    return events.annotate(username=User.objects.filter(pk=OuterRef("actor_id")).values("username"))[:5]


class Export:
    """One export. `exported` and `left_out` are complete once its stream has ended."""

    def __init__(
        self,
        *,
        actor: Actor,
        workspace: Workspace,
        what: str,
        version: GoldVersion | None = None,
        among: QuerySet[Case] | None = None,
    ) -> None:
        require(actor, Ability.READ, workspace)
        if version:
            require_unsealed(version.gold_set)
        if version and what != "cases":
            raise Refused(f"A gold set is exported as cases with their gold labels, not as {what}.")
        self.actor, self.workspace, self.version = actor, workspace, version
        self.among = among
        self.what = "gold" if version else what
        self.opinions, self.reports = CONTENTS[self.what]
        self.exported = 0
        self.left_out: Counter[str] = Counter()

    def file_name(self, file_format: str) -> str:
        subject = f"{self.version.gold_set.name}-v{self.version.number}" if self.version else self.what
        return f"{self.workspace.slug}-{subject}-{timezone.now():%Y-%m-%d}.{file_format}"

    def stream(self, file_format: str, *, refuse_empty: bool = False) -> Iterator[bytes]:
        """A download has no way to say why it is empty, so it asks for a refusal instead."""
        versions = CriteriaVersion.objects.filter(workspace=self.workspace).exclude(published_at=None)
        criteria = dict.fromkeys(key for version in versions.order_by("-number") for key in version.table.by_key)
        columns = record_columns(self.workspace.kind, list(criteria), self.opinions)
        columns += [f"{report}.{detail}" for report in self.reports for detail in REPORTS[report]]
        records = self.records()
        first = list(islice(records, 1))
        if not first and self.left_out and refuse_empty:
            causes = [f"{cause}: {count:,}. {explanation(cause)}" for cause, count in self.left_out.items()]
            raise Conflict(f"Every case is left out of this export. {' '.join(causes)}", details=causes)
        return writing.write(chain(first, records), file_format, columns)

    def forecast(self) -> tuple[int, Counter[str]]:
        """How many cases may leave and why the others may not, short of the scan for personal data."""
        now, cases = timezone.now(), self._cases()
        kept = readable(now)
        entitled = kept & has_right(Purpose.EXPORT, now)
        counts = cases.aggregate(all=Count("pk"), kept=Count("pk", filter=kept), entitled=Count("pk", filter=entitled))
        sealed = cases.filter(entitled, sealed=True).count()
        hidden = cases.filter(entitled, masked(self.actor, self.workspace), sealed=False).count()
        left_out = {EXPIRED: counts["all"] - counts["kept"], NO_RIGHTS: counts["kept"] - counts["entitled"]}
        left_out |= {SEALED: sealed, MASKED: hidden, LOST: self._lost()}
        return counts["entitled"] - sealed - hidden, +Counter(left_out)

    def records(self) -> Iterator[Record]:
        self.left_out = +Counter({LOST: self._lost()})
        cases, last, size = self._cases().order_by("id").values_list("id", "sealed"), 0, FIRST_BATCH
        while batch := dict(cases.filter(id__gt=last)[:size]):
            last = max(batch)
            if releases := self._release(batch):
                records = self._records(releases)
                # The event comes first, so nothing leaves unrecorded even if the download breaks off.
                subject, ranges = self.version, to_ranges(records)
                record(self.actor, "cases.exported", self.workspace, subject, what=self.what, case_ids=ranges)
                self.exported += len(records)
                yield from (_with_files(pk, each, releases[pk]) for pk, each in records.items())
                size = _next_batch_size(list(records.values()))
            else:
                size = min(size * 2, LARGEST_BATCH)
        counts: dict[str, Any] = {"what": self.what, "cases": self.exported, "left_out": self.left_out}
        record(self.actor, FINISHED, self.workspace, self.version, **counts)

    def _cases(self) -> QuerySet[Case]:
        cases = Case.objects.filter(workspace=self.workspace)
        if self.version:
            return cases.filter(pk__in=usable_cases(self.version).values("case"))
        if self.among is not None:
            return self.among
        if self.what == "ratings":
            cases = cases.filter(Exists(Review.objects.fully_rated().filter(case=OuterRef("pk"))))
        return cases.filter(origin=Case.Origin.TRAFFIC)

    def _lost(self) -> int:
        return lost_cases(self.version).total() if self.version else 0

    def _release(self, sealed: dict[int, bool]) -> Releases:
        hidden, allowed = masked_among(self.actor, self.workspace, sealed), {}
        for pk, verdict in release(self.workspace, sealed, Purpose.EXPORT).items():
            if cause := verdict.cause or (SEALED if sealed[pk] else MASKED if pk in hidden else ""):
                self.left_out[cause] += 1
            else:
                allowed[pk] = verdict
        return allowed

    def _records(self, releases: Releases) -> dict[int, Record]:
        records = stored.cases(self.workspace, releases)
        if "judgment" in self.opinions:
            for pk, judgments in stored.judgments(self.workspace, releases).items():
                records[pk]["judgments"] = judgments
        if "review" in self.reports:
            for pk, labels in stored.labels(self.workspace, releases).items():
                records[pk]["labels"] = labels
        if "decision" in self.reports:
            for pk, decision in stored.decisions(releases):
                records[pk]["decision"] = decision
        if self.version:
            for pk, fields in _gold_fields(self.version, releases):
                records[pk] |= fields
        return records


def _with_files(case_id: int, exported: Record, cleared: Release) -> Record:
    """One case at a time, since a batch's files would not fit in memory."""
    return exported | cleared.whole(case_id, cleared.content.as_record()) if cleared.shelf else exported


def _next_batch_size(records: list[Record]) -> int:
    """Long cases come in smaller batches, so that memory stays flat whatever their length."""
    sample = records[::25]
    return max(1, min(LARGEST_BATCH, BATCH_BYTES * len(sample) // len(orjson.dumps(sample))))


def _gold_fields(version: GoldVersion, releases: Releases) -> Iterator[tuple[int, dict[str, Any]]]:
    entries = list(version.cases.filter(any_of("case_id", releases)).select_related("resolution"))
    reasons, of_set = expert_reasons(entries), {"set": version.gold_set.name, "version": version.number}
    scored = [] if version.gold_set.workspace.is_pairwise else entries
    by_criterion = CriterionLabels({entry.case_id: entry.resolution_id for entry in scored})
    for entry in entries:
        cleared = releases[entry.case_id]
        failed = {"failed_b" if entry.verdict == "a" else "failed_a": entry.resolution.failed_critical}
        label = {"rater": "gold", "verdict": entry.verdict} | stored.filled(criteria=entry.criteria, **failed)
        scores = by_criterion.scores(entry.case_id)
        # An adjudicator may have passed what most raters failed, and their scores must not undo that on import.
        if scores and not (entry.verdict == "pass" and failed_critical(by_criterion.tables[entry.case_id], scores)):
            label["scores"] = scores
        yield (
            entry.case_id,
            {
                "hard_types": cleared.redact(entry.hard_types),
                "labels": [label | stored.cleared(cleared, **reasons.get(entry.case_id, {}))],
                "gold": of_set | {"difficulty": entry.difficulty, "major": entry.major},
            },
        )
