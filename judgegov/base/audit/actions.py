from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Protocol

import orjson
from django.db import models, transaction

from judgegov.base.audit.digests import EVENT_FIELDS, GENESIS, digest_of, event_digest, link_digest, to_ranges
from judgegov.base.audit.models import Event, Link, Unsealed
from judgegov.base.composed import composed_once
from judgegov.base.db import Lock, any_of, lock
from judgegov.base.rows import copy_rows, insert

SEAL_BATCH = 5000


class Acting(Protocol):
    @property
    def user_id(self) -> int | None: ...

    @property
    def channel(self) -> str: ...


def record(
    actor: Acting,
    action: str,
    workspace: models.Model | int | None,
    subject: models.Model | None = None,
    /,
    *,
    attest: Mapping[Any, Sequence[int]] | None = None,
    **data: Any,
) -> Event:
    """Append an event in the caller's transaction. `data` must hold no case text.

    `attest` maps models to ids of rows just written: the event keeps a digest of their `ATTESTED_FIELDS`,
    so that `verify` notices if they are edited later. Of a subject's `ATTESTED_STATE`, which may change, it keeps
    a digest too, and `verify` holds the row to the newest one.
    """
    if attested := {model._meta.label: _attestation(model, ids) for model, ids in (attest or {}).items() if ids}:
        data["rows"] = attested
    if subject and (fields := getattr(subject, "ATTESTED_STATE", None)):
        (state,) = _read(type(subject), fields, [subject.pk])
        data["subject_state"] = {"fields": list(fields), "digest": digest_of(state)}
    event = Event(
        workspace_id=workspace.pk if isinstance(workspace, models.Model) else workspace,
        actor_id=actor.user_id,
        channel=actor.channel,
        action=action,
        subject_type=getattr(subject, "LOGGED_AS", subject._meta.model_name) or "" if subject else "",
        subject_id=subject.pk if subject else None,
        data=orjson.loads(orjson.dumps(data, option=orjson.OPT_UTC_Z, default=str)),
    )
    return insert(event)


def _read(model: Any, names: Sequence[str], ids: Sequence[int]) -> list[Any]:
    one, several = _readers(model, *names)
    return one(ids[0]) if len(ids) == 1 else several(ids)  # For an array, PostgreSQL plans it anew each time.


@cache
def _readers(model: Any, *names: str) -> tuple[Any, Any]:
    rows = model._base_manager.order_by("id").values_list(*names)
    return composed_once(lambda pk: rows.filter(pk=pk)), composed_once(lambda ids: rows.filter(any_of("id", ids)))


def _attestation(model: Any, ids: Sequence[int]) -> dict[str, Any]:
    fields = model.ATTESTED_FIELDS
    rows = _read(model, ["id", *fields], ids)
    return {"ids": to_ranges(ids), "fields": list(fields), "digest": digest_of(rows)}


def seal() -> int:
    """Link every committed event into the chain, and say how many there were."""
    sealed = 0
    while count := _seal_batch():
        sealed += count
    return sealed


@transaction.atomic
def _seal_batch() -> int:
    lock(Lock.SEALER)
    waiting = list(Unsealed.objects.order_by("pk").values_list("pk", flat=True)[:SEAL_BATCH])
    if not waiting:
        return 0
    seq, digest = Link.objects.order_by("-seq").values_list("seq", "digest").first() or (0, GENESIS)
    links = []
    for event in Event.objects.filter(any_of("id", waiting)).order_by("id").values(*EVENT_FIELDS):
        seq, digest = seq + 1, link_digest(digest, event_digest(event))
        links.append({"seq": seq, "event_id": event["id"], "digest": digest})
    copy_rows(Link, links)
    Unsealed.objects.filter(any_of("event_id", waiting)).delete()
    return len(waiting)
