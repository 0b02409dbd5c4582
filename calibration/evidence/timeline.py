"""A workspace's change log, told from the records themselves, and the search of its audit events."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

import django_filters
from django.db.models import F, Model, OuterRef, Q, QuerySet, Subquery
from django.urls import reverse

from calibration.governance import audits
from calibration.governance.models import (
    Cutover,
    FixedSet,
    Recall,
    RecallRuling,
    RegressionAudit,
    RestartRequest,
    Signature,
)
from calibration.runs.models import Calibration
from calibration.trust.models import Certificate, ClosedSlice
from judgegov.base.access.models import User, Workspace
from judgegov.base.audit.models import Event
from judgegov.base.policies.models import PolicyVersion
from judgegov.base.policies.schema import AREAS
from judgegov.base.ui.forms import OrderedPeriod
from review.cases.slices import name_of
from review.criteria.models import CriteriaVersion
from review.judges.authority_models import Grant, Suspension
from review.judges.models import Judge

# Certificates and closed slices in the change log: a title, a text, a tone, then a page and its arguments.


def issued(row: Certificate) -> tuple[Any, ...]:
    text = (
        f"{row.errors} wrong in {row.audits} blind audits, against a limit of {row.error_limit * 100:g}%. "
        "It covers only the cases that no routing rule sends to people."
    )
    return f"{row.judge} certified in “{name_of(row.slice)}”", text, "good", "trust-certificate", row.pk


def ended(row: Certificate) -> tuple[Any, ...]:
    if row.ending == Certificate.Ending.RENEWED:  # The new certificate tells it.
        return ()
    title = f"Certificate for “{name_of(row.slice)}” withdrawn"
    return title, f"{row.get_ending_display()}.", "warn", "trust-certificate", row.pk


def closed(row: ClosedSlice) -> tuple[Any, ...]:
    text = f"It {row.finding}, against a limit of {row.error_limit * 100:g}%."
    return f"“{name_of(row.scope_entry.slice)}” closed to {row.judge}", text, "bad", "trust-map"


# A workspace's change log, told from the records themselves.


@dataclass(frozen=True)
class TimelineEntry:
    at: datetime
    kind: str
    title: str
    text: str
    tone: str
    by: str
    path: str


@dataclass(frozen=True)
class TimelineSource:
    """`tell` gives a row's title, text and tone, then the name of its page and that page's arguments."""

    kind: str
    model: type[Model]
    tell: Callable[[Any], tuple[Any, ...]]
    at: str = "created_at"
    judges: tuple[str, ...] = ("judge",)
    by: str = "created_by"


def _grant(row: Grant) -> tuple[Any, ...]:
    scope = f"{' and '.join(row.impacts).capitalize()} impact in {', '.join(row.domains) or 'all domains'}"
    scope = "Only where audits have proven it" if row.kind == Grant.Kind.CERTIFIED else scope
    text = f"{scope}, until {row.expires_at.day} {row.expires_at:%B %Y}."
    text += f" It rests on: {row.get_road_display().lower()}." if row.road else ""
    capacity = {Grant.Kind.PROVISIONAL: ", on an owner's word", Grant.Kind.FALLBACK: ", as the fallback"}
    return f"{row.judge} may decide alone{capacity.get(Grant.Kind(row.kind), '')}", text, "good", "governance"


def _revocation(row: Grant) -> tuple[Any, ...]:
    if row.revoked_for in ("replaced", "suspended", "rolled_back"):  # Another entry tells it.
        return ()
    why = f"{row.revoked_for.replace('_', ' ').capitalize()}."
    return f"{row.judge} may no longer decide alone", why, "bad", "governance"


def _cutover(row: Cutover) -> tuple[Any, ...]:
    biases = f" Biases that remain: {row.remaining_biases}" if row.remaining_biases else ""
    return f"{row.get_kind_display()}: {row.judge} replaces {row.previous}", row.basis + biases, "info", "governance"


def _calibration(row: Calibration) -> tuple[Any, ...]:
    title = f"{row.judge} calibrated on {row.gold_version}"
    return title, row.summary["conclusion"], row.outcome, "calibration", row.pk


def _audit(row: RegressionAudit) -> tuple[Any, ...]:
    title = f"Regression audit of {row.judge} ({row.get_trigger_display().lower()})"
    return title, audits.conclusion(row), row.state, "regression-audit", row.pk


def _signature(row: Signature) -> tuple[Any, ...]:
    title = f"{row.get_role_display()} {'refused' if row.refused else 'signed'} the {row.subject} for {row.judge}"
    return title, row.reason or f"On evidence {row.evidence[:12]}.", "bad" if row.refused else "good", "governance"


def _added(row: Certificate) -> tuple[Any, ...]:
    if not row.scope_entry_id or (row.added_at and row.added_at < row.issued_at):  # Unsigned, or kept by a renewal.
        return ()
    signed = f"Signed by {row.signed_by}." if row.signed_by else ""
    return f"“{name_of(row.slice)}” added to the scope of {row.judge}", signed, "good", "trust-certificate", row.pk


def _fixed_set(row: FixedSet) -> tuple[Any, ...]:
    text = f"{len(row.case_ids)} cases from {row.source or 'traffic'}, judged again and again to show drift."
    return "Fixed set drawn", text, "neutral", "drift"


def _policy(row: PolicyVersion) -> tuple[Any, ...]:
    heading = AREAS[row.area].heading() if row.area in AREAS else row.area
    return f"Settings saved: {heading}, version {row.version}", "", "neutral", "policy", row.area


SOURCES = (
    TimelineSource("authority", Grant, _grant, at="issued_at", by=""),
    TimelineSource("authority", Grant, _revocation, at="revoked_at", by=""),
    TimelineSource(
        "authority", Suspension, lambda row: (f"{row.judge} suspended", row.explanation, "bad", "governance"), judges=()
    ),
    TimelineSource(
        "authority", Suspension, lambda row: ("Deciding alone restarted", "", "good", "governance"), "lifted_at", (), ""
    ),
    TimelineSource(
        "authority", RestartRequest, lambda row: (f"Restart requested for {row.judge}", row.cause, "warn", "governance")
    ),
    TimelineSource("authority", Signature, _signature),
    TimelineSource("authority", Certificate, issued, at="issued_at", by=""),
    TimelineSource("authority", Certificate, _added, at="added_at", by="added_by"),
    TimelineSource("authority", Certificate, ended, at="ended_at", by=""),
    TimelineSource("authority", ClosedSlice, closed, by=""),
    TimelineSource("cutover", Cutover, _cutover, judges=("judge", "previous")),
    TimelineSource("calibration", Calibration, _calibration),
    TimelineSource("audit", RegressionAudit, _audit, at="finished_at"),
    TimelineSource("audit", FixedSet, _fixed_set, judges=()),
    TimelineSource(
        "recall", Recall, lambda row: (f"Decisions of {row.judge} recalled", row.reason, "warn", "recall", row.pk)
    ),
    TimelineSource(
        "recall",
        RecallRuling,
        lambda row: (str(row), row.reason, "warn", "recall", row.recall_id),
        judges=("recall__judge",),
    ),
    TimelineSource(
        "judge", Judge, lambda row: (f"Judge {row} added", row.model, "neutral", "judge", row.pk), judges=("pk",)
    ),
    TimelineSource("policy", PolicyVersion, _policy, judges=()),
    TimelineSource(
        "policy",
        CriteriaVersion,
        lambda row: (f"Criteria version {row.number} published", "", "neutral", "criteria"),
        at="published_at",
        judges=(),
    ),
)
KINDS = tuple(dict.fromkeys(source.kind for source in SOURCES))
LONGEST = 2000


def during(field: str, since: date | None, until: date | None) -> Q:
    bounds = {f"{field}__date__gte": since, f"{field}__date__lte": until}
    return Q(**{f"{field}__isnull": False}, **{lookup: day for lookup, day in bounds.items() if day})


def timeline(
    workspace: Workspace,
    *,
    kind: str = "",
    judge: Judge | None = None,
    judges: Sequence[int] = (),
    since: date | None = None,
    until: date | None = None,
    limit: int | None = None,
) -> list[TimelineEntry]:
    """Newest first. For one judge it keeps what concerns the whole workspace, such as policies and suspensions."""
    entries: list[TimelineEntry] = []
    for source in SOURCES:
        if kind in ("", source.kind):
            entries += _entries(
                source, workspace, [judge.pk] if judge else judges, during(source.at, since, until), limit
            )
    return sorted(entries, key=lambda entry: entry.at, reverse=True)[:limit]


def _entries(
    source: TimelineSource, workspace: Workspace, judges: Sequence[int], period: Q, limit: int | None
) -> Iterator[TimelineEntry]:
    about = Q(*((f"{field}__in", judges) for field in source.judges), _connector=Q.OR) if judges else Q()
    related = [name for name in (*source.judges, source.by) if name not in ("", "pk")]
    rows = source.model._default_manager.filter(about, period, workspace=workspace).select_related(*related)
    if source.model is Calibration:
        rows = rows.defer("observed").select_related("gold_version__gold_set")
    for row in rows.order_by(f"-{source.at}")[:limit]:
        if told := source.tell(row):
            title, text, tone, page, *arguments = told
            by = getattr(row, source.by) if source.by else None
            path = reverse(page, args=[workspace.slug, *arguments])
            yield TimelineEntry(
                getattr(row, source.at), source.kind, title, text, tone, by.username if by else "", path
            )


# Searching a workspace's audit events.


def events_of(workspace: Workspace) -> QuerySet[Any]:
    """Newest first, each with its `actor`'s name and its `seq` in the chain, which is None until it is sealed."""
    actor = Subquery(User.objects.filter(pk=OuterRef("actor_id")).values("username"))
    return Event.objects.filter(workspace_id=workspace.pk).annotate(actor=actor, seq=F("link__seq")).order_by("-id")


class EventFilter(django_filters.FilterSet):
    q = django_filters.CharFilter(method="search", label="Action or subject", max_length=200)
    actor = django_filters.CharFilter(method="by_user", label="Username", max_length=200)
    since = django_filters.DateFilter("at", "date__gte", label="From")
    until = django_filters.DateFilter("at", "date__lte", label="To")

    class Meta:
        form = OrderedPeriod

    def search(self, events: QuerySet[Event], _name: str, words: str) -> QuerySet[Event]:
        """Every word must be part of the action or the subject's type, or be the subject's id."""
        for word in words.split():
            named = Q(action__icontains=word) | Q(subject_type__icontains=word)
            events = events.filter(named | Q(subject_id=int(word)) if word.isdecimal() else named)
        return events

    def by_user(self, events: QuerySet[Event], _name: str, username: str) -> QuerySet[Event]:
        return events.filter(actor_id__in=User.objects.filter(username__iexact=username).values("pk"))
