"""How a case's text names a file that is kept apart from it: a data URL with the file's SHA-256 for its bytes."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

SIGN = ";kept,"
BARE = "bare"  # In place of a media type, for bytes that came as base64 alone.
ORIGINAL = "original"  # The kind of a file as an earlier release stored it. It is never shown, judged or exported.
MEDIA_TYPE = r"[\w.+\\/-]{0,100}(?:;[\w=.-]{1,50}){0,5}"
REFERENCE = re.compile(rf"data:({MEDIA_TYPE}){SIGN}([0-9a-f]{{64}})")
_WITH_MARKDOWN = re.compile(rf"!\[([^\[\]\n]{{0,300}})\]\(({REFERENCE.pattern})\)|({REFERENCE.pattern})")


class Kept(NamedTuple):
    """What is known of a stored file, without its bytes. Each field is a column of `StoredMedium`."""

    digest: str
    mark: str  # What an admin's clearance knows it by: a digest of its base64, as that first came.
    kind: str  # image, pdf, audio or file
    media_type: str
    size: int
    width: int = 0
    height: int = 0
    pages: Sequence[str] = ()
    properties: str = ""  # A PDF's title, author and the like.
    picture_pages: Sequence[int] = ()  # The pages of a PDF that their text does not do justice to.
    is_only_text: bool = False  # The scan reads all of it.
    may_leave: bool = True  # False if it may hold camera data that can't be taken out.
    problem: str = ""  # Why it can't be shown, to follow "The file".

    @property
    def text(self) -> str:
        return "\n\n".join(f"[page {number}]\n{page}" for number, page in enumerate(self.pages, 1))


# One case's files, by digest.
Shelf = Mapping[str, Kept]


def reference(media_type: str, digest: str) -> str:
    return f"data:{media_type}{SIGN}{digest}"


def digest_in(address: str) -> str:
    """Empty for any address that is no reference."""
    return found[2] if (found := REFERENCE.fullmatch(address)) else ""


def split_off(text: str) -> tuple[str, list[str]]:
    """A text with a short mark wherever a file stood in it, and the references to those files."""
    if SIGN not in text:
        return text, []
    if REFERENCE.fullmatch(text):
        return "", [text]
    found = []

    def mark(match: re.Match[str]) -> str:
        found.append(match[2] or match[5])
        return f"[attached: {match[1]}]" if match[1] else "[attached]"

    return _WITH_MARKDOWN.sub(mark, text), found
