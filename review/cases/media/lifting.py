"""Lifting the files out of a case as it comes in, so that its text holds only references to them."""

import base64
import hashlib
import re
from collections.abc import Callable
from typing import Any

from judgegov.base.audit.digests import digest_of
from review.cases.content import Content
from review.cases.media.reading import Arrived, media_type_of, read_file
from review.cases.media.references import BARE, MEDIA_TYPE, ORIGINAL, Kept, reference
from review.cases.messages import MEDIA

MAX_FILES, MAX_DOCUMENTS = 2_000, 50
_PNG_OR_JPEG = r"iVBORw0KGgo|\\?/9j\\?/"
_WHOLE = re.compile(rf"(?:data:({MEDIA_TYPE});base64,)?([\w+/\s-]*+={{0,2}})\s*", re.ASCII)
_BREAK = r"(?:\r?\n|(?:\\r)?\\n)"
# As the base64 command and MIME write it. It must fill its text or string, or a word after it would be taken too.
_IN_LINES = rf'(?:[A-Za-z0-9+/]{{60,76}}+{_BREAK}){{2,}}+[A-Za-z0-9+/]{{0,76}}+={{0,2}}{_BREAK}?(?=[")]|\Z)'
# Also as JSON spells it inside a tool's result, where a slash may be escaped and an image may be base64 alone.
_WITHIN = re.compile(
    rf'(?:data:({MEDIA_TYPE});base64,|(?<![^"])(?={_PNG_OR_JPEG}))'
    rf"(?=[A-Za-z0-9+/\\]{{32}})({_IN_LINES}|(?:[A-Za-z0-9+/]++|\\/)++={{0,2}})"
)
_SIGNS = (";base64,", "iVBORw0KGgo", "/9j")
_SIGNS_AS_BYTES = tuple(sign.encode() for sign in _SIGNS)
_HOLDERS = ("url", "file_data", "data")


class BadFile(Exception):
    def __init__(self, field: str, problem: str) -> None:
        self.field, self.problem = field, problem


def may_hold_files(written: bytes, content: Content) -> bool:
    """A quick look at a record as JSON, which clears nearly all of them."""
    return any(map(written.__contains__, _SIGNS_AS_BYTES)) or content.has_media or isinstance(content.reference, list)


class Lifter:
    """For one case. `files` gathers what was lifted, by digest.

    A case that is not new has no limits, and may be the only copy of its files. So their originals are gathered too.
    """

    def __init__(self, known: Callable[[str], Kept | None] = lambda digest: None, *, is_new: bool = False) -> None:
        self.known, self.is_new = known, is_new
        self.read: dict[str, Arrived | None] = {}  # By their base64.
        self.documents = 0
        self.files: dict[str, Arrived] = {}

    def content(self, content: Content) -> Content:
        """Raises BadFile. A bad file in a message is kept and shows as a gap, since it is part of what happened."""
        turns = {name: self._turns(getattr(content, name)) for name in ("input", "answer_a", "answer_b", "reference")}
        context = content.context
        if isinstance(context, list):
            return content._replace(**turns, context=[self._source(*each) for each in enumerate(context)])
        return content._replace(**turns, context=context and self._text(context))

    def in_place(self, value: Any) -> Any:
        """For what is not shown as a file, such as metadata: images stay where they are, without camera data."""
        if isinstance(value, dict):
            return {key: self.in_place(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self.in_place, value))
        return self._text(value, lifts=False) if isinstance(value, str) else value

    def _turns(self, turns: Any) -> Any:
        return list(map(self._message, turns)) if isinstance(turns, list) else turns and self._text(turns)

    def _message(self, message: dict[str, Any]) -> dict[str, Any]:
        lifted = {key: None if key in ("content", "audio") else self.in_place(item) for key, item in message.items()}
        if isinstance(content := message.get("content"), list):
            lifted["content"] = list(map(self._part, content))
        elif content is not None:
            lifted["content"] = self._text(content)
        return lifted | ({"audio": self._attachment(message["audio"])} if "audio" in message else {})

    def _part(self, part: dict[str, Any]) -> dict[str, Any]:
        kind = part["type"]
        return {**part, kind: self._attachment(part[kind]) if kind in MEDIA else self._text(part[kind])}

    def _attachment(self, about: Any) -> Any:
        if not isinstance(about, dict):
            return about
        lifted = dict(about)
        for key in _HOLDERS:
            found = _WHOLE.fullmatch(about[key]) if isinstance(about.get(key), str) else None
            if found and (found[1] is not None or key != "url") and (file := self._read(found[2])):
                lifted[key] = self._keep(file, found[1])
        return lifted

    def _source(self, place: int, source: Any) -> Any:
        if isinstance(source, str):
            return self._text(source)
        lifted = source | ({"text": self._text(source["text"])} if "text" in source else {})
        if "file" not in source:
            return lifted
        field, found = f"context[{place}].file", _WHOLE.fullmatch(source["file"])
        if not found or found[1] is None or not (file := self._read(found[2])):
            raise BadFile(field, "must be a data URL in base64, such as data:application/pdf;base64,JVBERi0…")
        claimed = "image" if found[1].startswith("image/") else "pdf" if "/pdf" in found[1] else file.kept.kind
        if file.kept.kind in ("audio", "file"):
            raise BadFile(field, "is no PNG, JPEG, GIF or WebP image and no PDF")
        if file.kept.kind != claimed:
            raise BadFile(field, f"claims to be {found[1]}, but is {file.kept.media_type}")
        if file.kept.problem:
            raise BadFile(field, file.kept.problem)
        return lifted | {"file": self._keep(file, found[1])}

    def _text(self, text: str, *, lifts: bool = True) -> str:
        """A file counts as one where it is a whole text, a JSON value or a Markdown image. In code it stays text."""

        def replaced(found: re.Match[str]) -> str:
            before = text[max(found.start() - 2, 0) : found.start()]
            stands_alone = lifts and (before in ("", "](") or (before.endswith('"') and before != '="'))
            encoded = re.sub(_BREAK, "", found[2]).replace("\\", "")
            is_image = "image" in (found[1] or "") or media_type_of(_decoded(encoded[:200])).startswith("image/")
            if not (stands_alone or is_image) or not (file := self._read(encoded)):
                return found[0]
            if stands_alone and not (file.kept.problem and file.kept.may_leave):
                return self._keep(file, found[1])
            content = file.content if file.kept.may_leave else b""
            if content == _decoded(encoded):
                return found[0]
            if not (self.is_new and content):  # Otherwise only its camera data is lost.
                self._keep_original(_decoded(encoded))
            return found[0].removesuffix(found[2]) + base64.b64encode(content).decode()

        has_sign = any(sign in text for sign in _SIGNS)
        return _WITHIN.sub(replaced, text) if has_sign else text

    def _read(self, encoded: str) -> Arrived | None:
        if encoded not in self.read:
            content = _decoded(encoded)
            self.documents += media_type_of(content) == "application/pdf"
            if self.is_new and (len(self.read) >= MAX_FILES or self.documents > MAX_DOCUMENTS):
                raise BadFile("", f"the record has more than the limit of {MAX_FILES:,} files, or {MAX_DOCUMENTS} PDFs")
            self.read[encoded] = read_file(content, digest_of(encoded)[:32], self.known) if content else None
            if (file := self.read[encoded]) and file.content != content and not self.is_new:
                self._keep_original(content)
        return self.read[encoded]

    def _keep_original(self, content: bytes) -> None:
        name = f"{ORIGINAL}-{hashlib.sha256(content).hexdigest()}"  # No reference can name it.
        kept = Kept(name, "", ORIGINAL, media_type_of(content), len(content), may_leave=False)
        self.files[name] = Arrived(kept, content)

    def _keep(self, file: Arrived, media_type: str | None) -> str:
        self.files[file.kept.digest] = file
        return reference(BARE if media_type is None else media_type.replace("\\", ""), file.kept.digest)


def _decoded(encoded: str) -> bytes:
    """Senders leave out the padding, break lines, and use the alphabet for URLs."""
    try:
        return base64.urlsafe_b64decode(f"{encoded}==")
    except ValueError:
        return b""
