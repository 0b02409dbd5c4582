"""Turns sealed audit events into messages. Each webhook keeps its own place in the chain, so none is missed."""

import html
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import Any

import orjson
from django.conf import settings
from django.db import transaction
from django.db.models import Max, Q
from django.template.defaultfilters import pluralize
from django.utils import timezone

from calibration.quality.checking import FELL
from judgegov.base.audit.digests import from_ranges
from judgegov.base.audit.models import Link
from judgegov.base.db import any_of
from judgegov.base.inbox.models import Notice
from judgegov.webhooks.models import Message, Topic, Webhook, cases_key
from review.cases.models import Case
from review.routing.models import Change, Decision

EVENTS_A_ROUND = 200
CASES_A_MESSAGE = 500
NOTICE_TOPICS = {
    "breach": Topic.LIMIT_BREACHED,
    "suspension": Topic.JUDGE_SUSPENDED,
    FELL: Topic.QUALITY_FELL,
    "signature_wanted": Topic.SIGNATURE_WANTED,
}
# Announcing a failed delivery by webhook would make another.
FAILURE_NOTICE = "webhook_failed"


def chain_end() -> int:
    return Link.objects.aggregate(end=Max("seq"))["end"] or 0


def collect() -> None:
    end = chain_end()
    for webhook_id in Webhook.objects.filter(paused=False, read_to__lt=end).values_list("id", flat=True):
        while _collect_round(webhook_id, end):
            pass


@transaction.atomic
def _collect_round(webhook_id: int, end: int) -> bool:
    webhook = Webhook.objects.select_for_update().filter(pk=webhook_id, read_to__lt=end).first()
    if webhook is None:
        return False
    relevant = Q(event__action__in=["notice.sent", "decisions.changed"])
    relevant |= Q(event__data__rows__has_key=Decision._meta.label)
    unread = Link.objects.filter(seq__gt=webhook.read_to, seq__lte=end, event__workspace_id=webhook.workspace_id)
    links = list(unread.filter(relevant).select_related("event").order_by("seq")[:EVENTS_A_ROUND])
    for message in _messages(webhook, links):
        message.save()
    webhook.read_to = links[-1].seq if len(links) == EVENTS_A_ROUND else end
    webhook.save(update_fields=["read_to"])
    return True


def _messages(webhook: Webhook, links: Sequence[Link]) -> Iterator[Message]:
    yield from _notices(webhook, links)
    sequence_of = {link.event_id: link.seq for link in links}
    changes = Change.objects.filter(any_of("event_id", sequence_of), case__origin=Case.Origin.TRAFFIC)
    if Topic.DECISIONS_MADE in webhook.topics:
        replacements = set(changes.values_list("after_id", flat=True))
        for cases in _batches(_first_decisions(links, replacements)):
            summary = f"{len(cases)} case{pluralize(len(cases))} decided."
            yield compose(webhook, Topic.DECISIONS_MADE, summary, "cases/", cases=cases)
    if Topic.DECISIONS_CHANGED in webhook.topics:
        rows = changes.select_related("before", "after").order_by("id").iterator()
        for cases in _batches(_changed(change, sequence_of[change.event_id]) for change in rows):
            summary = f"{len(cases)} decision{pluralize(len(cases))} changed or withdrawn."
            yield compose(webhook, Topic.DECISIONS_CHANGED, summary, "cases/", cases=cases)


def _notices(webhook: Webhook, links: Sequence[Link]) -> Iterator[Message]:
    ids = [link.event.subject_id for link in links if link.event.action == "notice.sent" and link.event.subject_id]
    for notice in Notice.objects.filter(pk__in=ids).exclude(kind=FAILURE_NOTICE).order_by("id"):
        topic = NOTICE_TOPICS.get(notice.kind, Topic.NOTICE)
        if topic in webhook.topics:
            path = notice.path.removeprefix(f"/w/{webhook.workspace.slug}/")
            about = _fall(notice) if notice.kind == FELL else {}
            yield compose(webhook, topic, notice.text, path, at=notice.created_at, kind=notice.kind, **about)


def _fall(notice: Notice) -> dict[str, Any]:
    fall = notice.workspace.falls.get(pk=notice.key)
    return {
        "fall": fall.pk,
        "slice": fall.slice,
        "since": fall.since,
        "criterion": fall.criterion or None,
        "before": fall.people_before,
        "after": fall.people_after,
        "examples": [{"id": case_id} for case_id in fall.examples],
    }


def _first_decisions(links: Sequence[Link], replacements: set[int]) -> Iterator[dict[str, Any]]:
    for link in links:
        attested = link.event.data.get("rows", {}).get(Decision._meta.label, {})
        if ids := set(from_ranges(attested.get("ids", []))) - replacements:
            decisions = Decision.objects.filter(any_of("id", ids), case__origin=Case.Origin.TRAFFIC)
            for decision in decisions.order_by("id"):
                yield {"id": decision.case_id, **_standing(decision), "sequence": link.seq}


def _changed(change: Change, sequence: int) -> dict[str, Any]:
    before = change.before.outcome if change.before else None
    now = _standing(change.after)
    return {
        "id": change.case_id,
        **now,
        "previous_outcome": before,
        "cause": change.cause,
        "sequence": sequence,
    }


def _standing(decision: Decision | None) -> dict[str, str | None]:
    if decision is None:
        return {"status": "pending", "outcome": None, "decided_by": None}
    return {"status": "decided", "outcome": decision.outcome, "decided_by": decision.decided_by}


def _batches(cases: Iterator[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    while batch := list(islice(cases, CASES_A_MESSAGE)):
        yield batch


def compose(
    webhook: Webhook, topic: str, summary: str, path: str, *, at: datetime | None = None, **data: Any
) -> Message:
    """An unsaved message in the webhook's format. `path` is relative to the workspace's pages.

    Each of `cases` or `examples` has its row's number as `id`.
    """
    workspace = webhook.workspace
    url = f"{settings.SITE_URL}/w/{workspace.slug}/{path}"
    body: dict[str, Any]
    case_ids = []
    if webhook.format == Webhook.Format.SLACK:
        # With &, < and > escaped, no name or explanation can become a link or a mention.
        text = html.escape(f"{workspace.name}: {summary}", quote=False)
        body = {"text": f"{text} <{url}|Open in judgegov>"}
    else:
        case_ids = [case.pop("id") for case in data.get(cases_key(topic), ())]
        data = {"workspace": workspace.slug, "text": summary, "url": url, **data}
        body = {"type": topic, "timestamp": at or timezone.now(), "data": data}
    stored = orjson.dumps(body, option=orjson.OPT_UTC_Z).decode()
    return Message(webhook=webhook, topic=topic, summary=summary, body=stored, case_ids=case_ids)
