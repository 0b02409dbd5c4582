"""A case's images, documents and sounds as HTML. `static/js/media/` brings them to life."""

import re
import secrets
from dataclasses import dataclass, field
from math import ceil

from django.conf import settings
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from review.cases.content import Piece
from review.cases.media.references import Kept, Shelf, digest_in, reference

# Strict, so that no browser reads another host in it than we do.
_HOST = re.compile(r"https?://([a-z0-9.:-]+)/", re.IGNORECASE)
TALLEST = 320  # In the conversation. The size is stated, so that nothing moves when an image arrives.
_PICTURE = (
    '<button type="button" class="picture" data-image="{digest}" data-page="{page}" data-size="{size}"'
    ' aria-label="Enlarge: {name}">'
    '<img src="{url}" alt="{name}" width="{width}" height="{height}" loading="lazy" decoding="async"></button>'
)
_PAGER = (
    '<div class="pager"><button type="button" class="quiet small" data-leaf="-1" aria-label="Page before">‹</button>'
    '<label>Page <select aria-label="Page">{}</select> of {}</label>'
    '<button type="button" class="quiet small" data-leaf="1" aria-label="Next page">›</button><small>{}</small></div>'
)
_PAGE = (
    '<details class="page" name="{}"{}><summary>Page {}</summary>'
    '<div class="leaf">{}<div class="casetext" dir="auto">{}</div></div></details>'
)


@dataclass
class Gallery:
    workspace: str = ""
    shelf: Shelf = field(default_factory=dict)
    shown: int = 0  # Images and documents so far.

    def show(self, piece: Piece, *, raw: bool = False) -> SafeString:
        if (kept := self.shelf.get(digest_in(piece.address))) is None:
            return self._linked(piece)
        if kept.problem:
            return _gap(piece, f"{piece.text or 'It'} {kept.problem}.")
        url = reverse("medium", args=[self.workspace, kept.digest])
        if kept.kind == "audio":
            return format_html('<audio controls preload="metadata" src="{}" aria-label="Sound"></audio>', url)
        self.shown += 1
        if kept.kind == "image":
            return _picture(kept, url, piece.text or "Image")
        # A document has no formatting to leave out, so the raw view borrows it and the page is half the size.
        return format_html('<div class="document-place">{}</div>', "" if raw else _document(kept, url, piece.text))

    def everything(self) -> SafeString:
        files = (Piece("medium", "", "file", address=reference("", digest)) for digest in self.shelf)
        return format_html_join("", "{}", ([self.show(piece)] for piece in files))

    def _linked(self, piece: Piece) -> SafeString:
        host = _HOST.match(piece.address)
        if not (piece.name == "image" and host and host[1].lower() in settings.IMAGE_HOSTS):
            return _gap(piece, piece.text)
        self.shown += 1
        return format_html(
            '<button type="button" class="picture" aria-label="Enlarge: Image">'
            '<img src="{}" alt="Image" loading="lazy" referrerpolicy="no-referrer"></button>',
            piece.address,
        )


def _gap(piece: Piece, why: str) -> SafeString:
    return format_html('<p class="gap"><b>{} not shown</b> <span>{}</span></p>', piece.name.capitalize(), why)


def _picture(kept: Kept, url: str, name: str, page: int | str = "") -> SafeString:
    scale = min(1, TALLEST / kept.height)
    sizes = {
        "size": f"{kept.width},{kept.height}",
        "width": ceil(kept.width * scale),
        "height": ceil(kept.height * scale),
    }
    return format_html(_PICTURE, digest=kept.digest, page=page, url=url, name=name, **sizes)


def _reflowed(page: str) -> str:
    """A line that ran to the margin goes on in the next. The length stays, so a place is the same on the page."""
    lines = page.split("\n")
    full = max(0.75 * max(map(len, lines)), 40)
    return "".join(line + (" " if len(line) >= full else "\n") for line in lines)[:-1]


def _document(kept: Kept, url: str, name: str) -> SafeString:
    """One page is open at a time, and only that one is drawn. The text of all is there to be searched."""
    group, numbers = secrets.token_hex(4), range(1, len(kept.pages) + 1)
    pages = (
        (group, " open" * (number == 1), number, _picture(kept, f"{url}{number}/", f"Page {number}", number), text)
        for number, text in zip(numbers, map(_reflowed, kept.pages), strict=True)
    )
    pager = format_html(_PAGER, format_html_join("", "<option>{}</option>", zip(numbers)), len(numbers), name)
    return format_html('<div class="document">{}{}</div>', pager, format_html_join("", _PAGE, pages))
