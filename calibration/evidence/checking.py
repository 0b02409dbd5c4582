"""Check an evidence pack from its own contents, with no database."""

import hashlib
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import orjson
from pydantic import BaseModel

from judgegov.base.audit.digests import event_digest, link_digest
from judgegov.base.audit.verification import Checkpoint
from judgegov.base.errors import Refused

REPORT, RECORDS, EVENTS = "report.html", "evidence.json", "events.jsonl"
CHAIN, CHECKPOINT, MANIFEST = "chain.txt", "checkpoint.json", "manifest.json"
EXPORTED = "evidence.exported"
LARGEST_PART = 2**30
HASH_LINE = 65


class Manifest(BaseModel):
    """`start` is the link before the pack's stretch of the chain, and `export` the event that ends it."""

    format: int = 1
    start: Checkpoint
    export: dict[str, Any]


@dataclass(frozen=True)
class CheckedPack:
    events: int
    end: Checkpoint
    problems: list[str]


def check_pack(file: IO[bytes], checkpoints: Sequence[Checkpoint] = ()) -> CheckedPack:
    try:
        with ZipFile(file) as pack:
            if any(part.file_size > LARGEST_PART for part in pack.infolist()):
                raise Refused(f"A file in this pack is over {LARGEST_PART // 2**30} GB. Export a shorter period.")
            manifest = Manifest.model_validate_json(pack.read(MANIFEST))
            end = Checkpoint.model_validate_json(pack.read(CHECKPOINT))
            with pack.open(EVENTS) as lines:
                disclosed = {event["seq"]: event_digest(event) for event in map(orjson.loads, lines)}
            claims = disclosed | {end.seq: event_digest(manifest.export)}
            problems = [*_file_problems(pack, manifest), *_chain_problems(pack, manifest, claims, end, checkpoints)]
    except (BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise Refused("This is not an evidence pack, or it is damaged.") from error
    return CheckedPack(len(disclosed), end, problems)


def _file_problems(pack: ZipFile, manifest: Manifest) -> Iterator[str]:
    if sorted(pack.namelist()) != sorted((REPORT, RECORDS, EVENTS, CHAIN, CHECKPOINT, MANIFEST)):
        yield "it holds files that were not exported with it"
    for name in (REPORT, RECORDS, EVENTS):
        if hashlib.sha256(pack.read(name)).hexdigest() != manifest.export["data"]["files"][name]:
            yield f"{name} was changed"


def _chain_problems(
    pack: ZipFile, manifest: Manifest, claims: dict[int, str], end: Checkpoint, checkpoints: Sequence[Checkpoint]
) -> Iterator[str]:
    seq, digest = manifest.start.seq, manifest.start.digest
    wanted, links = {checkpoint.seq for checkpoint in checkpoints}, {seq: digest}
    with pack.open(CHAIN) as chain:
        while event_hash := chain.read(HASH_LINE).decode().strip():
            seq, digest = seq + 1, link_digest(digest, event_hash)
            if claims.pop(seq, event_hash) != event_hash:
                yield f"the event at link {seq} was changed"
            if seq in wanted:
                links[seq] = digest
    if claims or (seq, digest) != (end.seq, end.digest):
        yield "its chain does not lead to its checkpoint"
    for checkpoint in checkpoints:
        if checkpoint.seq not in links:
            yield f"the checkpoint at link {checkpoint.seq} is outside its links, {manifest.start.seq} to {seq}"
        elif links[checkpoint.seq] != checkpoint.digest:
            yield f"link {checkpoint.seq} differs from the checkpoint"
