"""Scores that came before their case. They are case text, so they are bounded and soon gone."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any

import orjson
from django.db import transaction
from django.db.models import Count, QuerySet, Sum
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.audit.digests import digest_of
from judgegov.base.composed import composed_once
from judgegov.base.db import any_name, any_of
from judgegov.base.errors import Busy
from judgegov.base.policies.queries import current
from review.cases.queries import TRACE_ID, replaced_among
from review.cases.records import CaseRecord
from review.criteria.rules import misfits
from review.criteria.table import Table
from review.imports.checking import ADDITIONS, Incoming
from review.imports.models import Arrival, EarlyScore, Tally
from review.imports.policy import IntakePolicy, trace_draw

KEPT_FOR = timedelta(hours=2)
MOST_WAITING, MOST_BYTES = 200_000, 256 * 2**20


def keep_early(workspace: Workspace, early: Sequence[Incoming]) -> None:
    held = workspace.early_scores.aggregate(rows=Count("pk"), size=Sum("size", default=0))
    if held["rows"] >= MOST_WAITING or held["size"] >= MOST_BYTES:
        raise Busy("Too many scores are waiting for their cases. Send the cases, then these scores again.")
    rows, erased = [], replaced_among(workspace, (each.record.id for each in early))
    for each in sorted((each for each in early if each.record.id not in erased), key=lambda each: each.record.id):
        added = each.record.model_dump(mode="json", include=ADDITIONS, exclude_defaults=True)
        about = {"digest": digest_of(added)[:32], "size": len(orjson.dumps(added))}
        rows.append(EarlyScore(workspace=workspace, external_id=each.record.id, added=added, **about))
    EarlyScore.objects.bulk_create(rows, ignore_conflicts=True)


def take_early(workspace: Workspace, table: Table, arrived: Mapping[str, Incoming]) -> None:
    """Move what waited for these cases into their records, ahead of what the records say themselves.

    Metadata ends up as if the case had come first, so its own `"feedback": null` undoes no thumbs-down.
    """
    if not (waiting := [pk for (pk,) in _waiting_for(workspace.pk, arrived)]):
        return
    scores = EarlyScore.objects.filter(any_of("id", waiting))
    metadata: dict[str, dict[str, Any]] = {}
    for early in scores.order_by("-pk"):
        record = arrived[early.external_id].record
        said = CaseRecord.model_validate({"id": record.id, "input": "", "answer": "", **early.added})
        if said.judgments:
            record.judgments = [*said.judgments, *(record.judgments or ())]
        # The criteria may have changed while it waited.
        labels = [each for each in said.labels if not any(misfits(each, table, pairwise=workspace.is_pairwise))]
        Tally.objects.add(workspace, {Arrival.UNCLEAR_SCORE: len(said.labels) - len(labels)})
        record.labels = labels + record.labels
        metadata[early.external_id] = said.metadata | metadata.get(early.external_id, {})
        record.failed_at_source |= said.failed_at_source
        record.checked_by = sorted({*record.checked_by, *said.checked_by})
    for name, waited in metadata.items():
        record = arrived[name].record
        record.metadata = waited | record.metadata if arrived[name].only_adds else record.metadata | waited
    scores.delete()


@composed_once
def _waiting_for(workspace_id: int, names: Iterable[str]) -> QuerySet[Any]:
    return EarlyScore.objects.filter(any_name("external_id", names), workspace=workspace_id).values_list("id")


@transaction.atomic
def drop_unclaimed(workspace: Workspace) -> None:
    old = workspace.early_scores.filter(received_at__lt=timezone.now() - KEPT_FOR)
    names = dict(old.select_for_update(skip_locked=True).values_list("pk", "external_id"))
    EarlyScore.objects.filter(any_of("id", names)).delete()
    share = current(workspace, IntakePolicy).trace_share
    causes = Counter(
        Arrival.SCORE_NOT_KEPT if TRACE_ID.fullmatch(name) and trace_draw(name) >= share else Arrival.NO_CASE
        for name in names.values()
    )
    Tally.objects.add(workspace, causes)
