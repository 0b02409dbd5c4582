"""JSON whose long whole numbers keep every digit. One too long for 64 bits becomes text."""

import json
from typing import Any

import orjson

_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)


def whole_number(digits: str) -> int | str:
    return int(digits) if len(digits) <= 20 and -(2**63) <= int(digits) < 2**64 else digits


def loads(text: str | bytes) -> Any:
    """Raises `orjson.JSONDecodeError`. orjson alone would round such a number."""
    value = orjson.loads(text)
    encoded = text.encode() if isinstance(text, str) else text
    return json.loads(text, parse_int=whole_number) if b"0" * 19 in encoded.translate(_DIGITS_AS_ZERO) else value
