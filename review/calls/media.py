"""A case's images and documents as a judge gets them. One that can't be given them all is not asked."""

import base64
from collections.abc import Iterator
from dataclasses import replace

from review.calls.failures import Cause, NoVerdict
from review.calls.prompts import Picture, PromptMaterial
from review.cases.content import Content, Piece, messages_in, pieces
from review.cases.media.documents import read_out
from review.cases.media.pdf import Unreadable, draw_pages
from review.cases.media.references import Kept, Shelf, digest_in
from review.cases.media.store import contents_of

MAX_PICTURES = 100


def with_media(
    material: PromptMaterial, case_id: int, shelf: Shelf, *, sees_images: bool
) -> PromptMaterial | NoVerdict:
    digests = [digest_in(piece.address) for piece in _media_in(material.content)]
    if lack := _what_is_lacking(digests, shelf, sees_images=sees_images):
        return NoVerdict(Cause.WITHHELD, f"Not sent: {lack}.")
    shown = {digest: shelf[digest] for digest in digests}
    contents = contents_of(case_id, [digest for digest, kept in shown.items() if _picture_count(kept)])
    try:
        pictures = {key: _pictures(kept, contents[key]) if _picture_count(kept) else [] for key, kept in shown.items()}
    except (Unreadable, KeyError):  # It may have been erased this instant.
        return NoVerdict(Cause.WITHHELD, "Not sent: one of the case's files could not be read.")
    return replace(material, content=read_out(material.content, shown), pictures=pictures)


def _media_in(content: Content) -> Iterator[Piece]:
    messages = [each for turns in (content.input, *content.answers, content.reference) for each in messages_in(turns)]
    for said in (*map(pieces, messages), *(source.pieces for source in content.sources)):
        yield from (piece for piece in said if piece.kind == "medium")


def _what_is_lacking(digests: list[str], shelf: Shelf, *, sees_images: bool) -> str:
    if not shelf.keys() >= set(digests):
        return "the case names an image or a file that it does not hold, and no address is fetched"
    if any(kept.problem or kept.kind == "audio" for kept in shelf.values()):
        return "the case holds a sound, or a file that can't be shown"
    if any(_picture_count(kept) and digest not in digests for digest, kept in shelf.items()):
        return "one of the case's images is left out, or is in a PDF that was redacted"
    count = sum(_picture_count(shelf[digest]) for digest in digests)
    if count and not sees_images:
        return "the case holds images, and the judge is not marked as seeing them"
    return f"the case holds more than the limit of {MAX_PICTURES} images" if count > MAX_PICTURES else ""


def _picture_count(kept: Kept) -> int:
    return 1 if kept.kind == "image" else len(kept.picture_pages)


def _pictures(kept: Kept, content: bytes) -> list[Picture]:
    if kept.kind == "image":
        return [Picture(kept.media_type, base64.b64encode(content).decode(), f"the file {kept.digest}")]
    return [
        Picture("image/jpeg", base64.b64encode(page).decode(), f"page {number} of the file {kept.digest}")
        for number, page in zip(kept.picture_pages, draw_pages(content, kept.picture_pages), strict=True)
    ]
