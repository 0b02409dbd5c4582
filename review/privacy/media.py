"""The images, sounds and files in a case. What no scan reads does not leave until an admin has cleared it."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import orjson

from judgegov.base.audit.digests import digest_of
from review.cases.content import PARTS
from review.cases.media.references import Kept, Shelf, digest_in
from review.cases.messages import MEDIA

UNREAD_MEDIUM = "Image or file"
# Also as JSON spells it inside a tool's result, where a slash may be escaped.
_DATA_URL = re.compile(r"data:([\w.+\\/-]{0,100})(?:;[\w=.-]{1,50}){0,5};base64,([A-Za-z0-9+\\/]{16,}={0,2})")


class Medium(NamedTuple):
    kind: str  # image, audio or file
    encoded: str = ""  # Its bytes in base64, if they stand in the case's text.
    media_type: str = ""
    address: str = ""  # Where its sender says that it is, if the case lacks its bytes.
    kept: Kept | None = None

    @property
    def digest(self) -> str:
        return self.kept.mark if self.kept else digest_of(self.encoded or self.address)[:32]

    @property
    def size(self) -> int:
        return self.kept.size if self.kept else len(self.encoded) * 3 // 4

    @property
    def is_scanned(self) -> bool:
        return bool(self.kept and self.kept.is_only_text)


def media_in(text: Mapping[str, Any], shelf: Shelf) -> list[Medium]:
    """The kept files, other parts of messages, and data URLs anywhere in the text or metadata. Each comes once."""
    found = [Medium(each.kind.replace("pdf", "file"), "", each.media_type, kept=each) for each in shelf.values()]
    if all(_is_only_words(value) for value in text.values() if value):  # Most cases, and an export asks of each.
        return found
    messages = (each for name in PARTS if isinstance(text[name], list) for each in text[name] if isinstance(each, dict))
    found += [medium for message in messages for medium in _attached_to(message)]
    if b";base64," in (written := orjson.dumps(text)):
        found += map(_inline, _DATA_URL.finditer(written.decode()))
    return list({medium.digest: medium for medium in found}.values())


def _is_only_words(value: Any) -> bool:
    if isinstance(value, str):
        return ";base64," not in value
    written = orjson.dumps(value)
    return not (b";base64," in written or b'"content"' in written or b'"audio"' in written)


def _attached_to(message: Mapping[str, Any]) -> Iterator[Medium]:
    parts = message["content"] if isinstance(message.get("content"), list) else []
    attached = [(MEDIA[part["type"]], part[part["type"]]) for part in parts if part["type"] in MEDIA]
    for kind, about in [*attached, *([("audio", message["audio"])] if message.get("audio") else [])]:
        fields = about if isinstance(about, dict) else {"data": about}
        data, address = fields.get("data") or fields.get("file_data"), fields.get("url") or fields.get("file_id")
        if digest_in(str(data or address)):
            continue
        if inline := _DATA_URL.fullmatch(str(data or address)):
            yield _inline(inline)
        else:
            yield Medium(kind, encoded=str(data)) if data else Medium(kind, address=str(address or about))


def _inline(url: re.Match[str]) -> Medium:
    media_type, encoded = (part.replace("\\", "") for part in url.groups())
    family = media_type.partition("/")[0]
    return Medium(family if family in ("image", "audio") else "file", encoded, media_type)
