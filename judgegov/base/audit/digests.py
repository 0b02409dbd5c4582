"""How events and rows are hashed. Stored chains depend on these exact bytes."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import orjson

GENESIS = "0" * 64
EVENT_FIELDS = ("id", "at", "workspace_id", "actor_id", "channel", "action", "subject_type", "subject_id", "data")


def digest_of(value: Any) -> str:
    return hashlib.sha256(orjson.dumps(value, option=orjson.OPT_SORT_KEYS | orjson.OPT_UTC_Z)).hexdigest()


def event_digest(event: Mapping[str, Any]) -> str:
    return digest_of([event[name] for name in EVENT_FIELDS])


def link_digest(previous: str, event_hash: str) -> str:
    """Chains hashes, not contents, so a stretch of the chain can be checked without disclosing its events."""
    return hashlib.sha256(f"{previous}{event_hash}".encode()).hexdigest()


def to_ranges(ids: Iterable[int]) -> list[list[int]]:
    ranges: list[list[int]] = []
    for number in sorted(ids):
        if ranges and ranges[-1][1] == number - 1:
            ranges[-1][1] = number
        else:
            ranges.append([number, number])
    return ranges


def from_ranges(ranges: Iterable[Sequence[int]]) -> Iterator[int]:
    for first, last in ranges:
        yield from range(first, last + 1)
