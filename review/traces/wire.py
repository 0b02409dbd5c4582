"""What a sender's bytes need before they are parsed: a bound on their values, and broken characters replaced.

A value costs two bytes to send and a hundred to hold, so a limit on bytes alone does not bound memory.
"""

import re
from collections.abc import Iterator
from itertools import islice

from google.protobuf.descriptor import Descriptor

MOST_VALUES = 1_000_000
# Stands for half of a surrogate pair until the gap is marked. Unicode reserves it for a program's own use.
BROKEN = "\ufdd0"
_JSON_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|([{\[,])', re.DOTALL)
_SUSPECT = re.compile(rb"\\u(?:[dD][89a-fA-F]|0000)")
# An escaped backslash and a whole pair are matched only to be passed over.
_ESCAPE = re.compile(rb"\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|\\u(0000|d[89a-f]\w\w)", re.IGNORECASE)


def json_has_too_many(text: bytes) -> bool:
    return len(text) > MOST_VALUES and _too_many(token for token in _JSON_TOKEN.finditer(text) if token[1])


def protobuf_has_too_many(body: bytes, kind: Descriptor) -> bool:
    return len(body) > MOST_VALUES and _too_many(_messages_in(body, kind))


def _too_many(values: Iterator[object]) -> bool:
    return next(islice(values, MOST_VALUES, None), None) is not None


def _messages_in(body: bytes, kind: Descriptor) -> Iterator[Descriptor]:
    """Raises ValueError or IndexError where it is no protobuf."""
    at, within = 0, [(kind, len(body))]
    while within:
        kind, end = within[-1]
        if at >= end:
            within.pop()
            continue
        tag, at = _varint(body, at)
        if (encoding := tag & 7) not in (0, 1, 2, 5):
            raise ValueError("a field has an unknown encoding")
        number, at = _varint(body, at) if encoding in (0, 2) else (0, at + (8 if encoding == 1 else 4))
        if encoding == 2 and (field := kind.fields_by_number.get(tag >> 3)) and field.message_type:
            within.append((field.message_type, at + number))
            yield field.message_type
        elif encoding == 2:
            at += number


def _varint(body: bytes, at: int) -> tuple[int, int]:
    value = 0
    for place in range(10):
        value |= (body[at + place] & 0x7F) << 7 * place
        if body[at + place] < 0x80:
            return value, at + place + 1
    raise ValueError("a number is too long")


def storable(json: bytes) -> bytes:
    """Without the escapes that PostgreSQL refuses: NUL, and half of a pair, as when a text is cut inside an emoji."""
    if not _SUSPECT.search(json):
        return json
    mended, at = bytearray(), 0
    for escape in _ESCAPE.finditer(json):
        if escape[1]:
            mended += json[at : escape.start()] + ("\ufffd" if escape[1] == b"0000" else BROKEN).encode()
            at = escape.end()
    return bytes(mended + json[at:])
