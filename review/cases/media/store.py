"""Keeping files, finding those of a case, and deleting the ones that no case uses any more."""

import base64
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import orjson

from judgegov.base.db import Lock, any_of, lock
from review.cases.content import Content
from review.cases.media.models import MediumUse, StoredMedium
from review.cases.media.reading import Arrived
from review.cases.media.references import BARE, ORIGINAL, REFERENCE, SIGN, Kept, Shelf


def find_kept(workspace_id: int, digest: str) -> Kept | None:
    found = StoredMedium.objects.filter(workspace=workspace_id, digest=digest, problem="")
    return next(map(Kept._make, found.values_list(*Kept._fields)), None)


def keep_files(workspace_id: int, by_case: Mapping[int, Mapping[str, Arrived]]) -> None:
    if not by_case:
        return
    lock(Lock.MEDIA, workspace_id, shared=True)
    files = {digest: file for own in by_case.values() for digest, file in own.items()}
    stored = StoredMedium.objects.filter(workspace=workspace_id, digest__in=files)
    for digest in sorted(files.keys() - set(stored.values_list("digest", flat=True))):
        kept, content = files[digest]
        new = StoredMedium(workspace_id=workspace_id, content=content, **kept._asdict())
        StoredMedium.objects.bulk_create([new], ignore_conflicts=True)  # Another import may bring it too.
    ids = dict(stored.values_list("digest", "id"))
    MediumUse.stored.bulk_create(
        MediumUse(case_id=case_id, medium_id=ids[digest]) for case_id, own in by_case.items() for digest in own
    )


def hold_off_imports(workspace_id: int) -> None:
    """Before an erasure locks its cases. Or it could delete a file that an import has just found to be here."""
    lock(Lock.MEDIA, workspace_id)


@contextmanager
def dropping_unused(case_ids: Collection[int]) -> Iterator[None]:
    """Around the deletion of these cases' rows."""
    used = list(MediumUse.stored.filter(any_of("case_id", case_ids)).values_list("medium_id", flat=True))
    yield
    if used:
        StoredMedium.objects.filter(any_of("id", used), uses=None).delete()


def shelves_of(case_ids: Iterable[int]) -> dict[int, Shelf]:
    """Each case's files. One that several cases share is loaded once."""
    if not (wanted := list(case_ids)):
        return {}
    uses = list(MediumUse.stored.filter(any_of("case_id", wanted)).order_by("id").values_list("case_id", "medium_id"))
    shown = StoredMedium.objects.filter(any_of("id", {pk for _, pk in uses})).exclude(kind=ORIGINAL)
    rows = shown.values_list("id", *Kept._fields)
    files = {row[0]: Kept._make(row[1:]) for row in rows}
    shelves: dict[int, dict[str, Kept]] = defaultdict(dict)
    for case_id, kept in ((case_id, files[pk]) for case_id, pk in uses if pk in files):
        shelves[case_id][kept.digest] = kept
    return dict(shelves)


def shelf_of(case_id: int, content: Content) -> Shelf:
    """It costs a plain case no query."""
    return shelves_of([case_id]).get(case_id, {}) if SIGN.encode() in orjson.dumps(tuple(content)) else {}


def contents_of(case_id: int, digests: Iterable[str]) -> dict[str, bytes]:
    found = StoredMedium.objects.filter(uses__case=case_id, digest__in=set(digests))
    return {digest: bytes(content) for digest, content in found.values_list("digest", "content")}


def with_files(case_id: int, value: Any) -> Any:
    """Parts of a case as they came, with each file's bytes in base64 in the place of its reference."""
    written = orjson.dumps(value).decode()
    if SIGN not in written:
        return value
    contents = contents_of(case_id, (found[2] for found in REFERENCE.finditer(written)))

    def whole(found: re.Match[str]) -> str:
        if found[2] not in contents:
            return found[0]
        return ("" if found[1] == BARE else f"data:{found[1]};base64,") + base64.b64encode(contents[found[2]]).decode()

    return orjson.loads(REFERENCE.sub(whole, written))
