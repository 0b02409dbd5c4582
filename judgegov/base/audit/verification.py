"""Check the chain, the rows that its events attest, and checkpoints kept outside the database."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.apps import apps
from django.utils import timezone
from pydantic import BaseModel, Field

from judgegov.base.audit.actions import seal
from judgegov.base.audit.digests import EVENT_FIELDS, GENESIS, digest_of, event_digest, from_ranges, link_digest
from judgegov.base.audit.models import Event, Link
from judgegov.base.db import any_of, one_snapshot
from judgegov.base.errors import Refused

PAGE = 500


class Checkpoint(BaseModel):
    seq: int = Field(ge=0)
    digest: str
    taken_at: datetime


@dataclass
class Verification:
    events: int = 0
    problems: list[str] = field(default_factory=list)


def take_checkpoint() -> Checkpoint:
    seal()
    seq, digest = Link.objects.order_by("-seq").values_list("seq", "digest").first() or (0, GENESIS)
    return Checkpoint(seq=seq, digest=digest, taken_at=timezone.now())


def read_checkpoint(content: bytes, name: str) -> Checkpoint:
    try:
        return Checkpoint.model_validate(json.loads(content))
    except (ValueError, RecursionError) as error:
        raise Refused(f"{name} is not a checkpoint; `judgegov audit checkpoint` writes one.") from error


def verify(checkpoints: Sequence[Checkpoint] = ()) -> Verification:
    seal()
    with one_snapshot():  # So that work going on meanwhile is not taken for tampering.
        problems = [*_chain_problems(), *_row_problems(), *_checkpoint_problems(checkpoints)]
        return Verification(Link.objects.count(), problems)


def _chain_problems() -> Iterator[str]:
    last_seq, previous = 0, GENESIS
    while links := list(Link.objects.filter(seq__gt=last_seq).order_by("seq")[:PAGE]):
        found = Event.objects.filter(any_of("id", (link.event_id for link in links))).values(*EVENT_FIELDS)
        events = {event["id"]: event for event in found}
        for link in links:
            if link.seq != last_seq + 1:
                yield f"links {last_seq + 1} to {link.seq - 1} are missing"
            elif link.event_id not in events:
                yield f"event {link.event_id} was deleted"
            elif link_digest(previous, event_digest(events[link.event_id])) != link.digest:
                yield f"event {link.event_id} (link {link.seq}) was changed"
            last_seq, previous = link.seq, link.digest
    if strays := Event.objects.filter(link=None, unsealed=None).count():
        yield f"{strays} events are neither in the chain nor waiting to be sealed"


def _row_problems() -> Iterator[str]:
    attested: Counter[str] = Counter()
    attesting = Event.objects.filter(data__has_key="rows").order_by("id").values_list("id", "data__rows")
    last_id = 0
    while page := list(attesting.filter(id__gt=last_id)[:PAGE]):
        last_id = page[-1][0]
        claims = defaultdict(list)
        for event_id, by_model in page:
            for label, claim in by_model.items():
                ids = list(from_ranges(claim["ids"]))
                attested[label] += len(ids)
                claims[label, tuple(claim["fields"])].append((event_id, ids, claim["digest"]))
        for (label, fields), group in claims.items():
            yield from _changed_rows(apps.get_model(label), fields, group)
    for model in (each for each in apps.get_models() if not each._meta.proxy):
        if hasattr(model, "ATTESTED_FIELDS"):
            extra = model._default_manager.count() - attested[model._meta.label]
            if extra > 0:
                yield f"{extra} {model._meta.verbose_name} rows have no audit event"
        if hasattr(model, "ATTESTED_STATE"):
            yield from _changed_states(model)
        if hasattr(model, "contradictions"):
            yield from model.contradictions()


def _changed_rows(model: Any, fields: Sequence[str], claims: list[tuple[int, list[int], str]]) -> Iterator[str]:
    wanted = any_of("id", (number for _, ids, _ in claims for number in ids))
    rows = {row[0]: row for row in model.objects.filter(wanted).values_list("id", *fields)}
    for event_id, ids, digest in claims:
        if digest_of([rows.get(number) for number in ids]) != digest:
            yield f"a {model._meta.verbose_name} that event {event_id} attests was changed or deleted"


def _changed_states(model: Any) -> Iterator[str]:
    stating = Event.objects.filter(subject_type=model._meta.model_name, data__has_key="subject_state")
    newest = stating.order_by("subject_id", "-id").distinct("subject_id")
    rows = {row["id"]: row for row in model.objects.values()}
    for event_id, number, claim in newest.values_list("id", "subject_id", "data__subject_state"):
        if number in rows and digest_of([rows[number][name] for name in claim["fields"]]) != claim["digest"]:
            yield f"{model._meta.verbose_name} {number} is not as event {event_id} left it"


def _checkpoint_problems(checkpoints: Sequence[Checkpoint]) -> Iterator[str]:
    for checkpoint in checkpoints:
        digest = Link.objects.filter(seq=checkpoint.seq).values_list("digest", flat=True).first()
        if digest is None and checkpoint.seq:
            yield f"the chain ends before link {checkpoint.seq} of the checkpoint: its tail was cut"
        elif (digest or GENESIS) != checkpoint.digest:
            yield f"link {checkpoint.seq} differs from the checkpoint: the chain was rewritten"
