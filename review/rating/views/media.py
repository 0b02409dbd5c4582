"""A case's files, for whoever may read a case that came with them."""

import re

from django import forms
from django.db.models import Q
from django.http import HttpResponse
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, can
from judgegov.base.errors import NotFound, Refused
from judgegov.base.ui.pages import Request
from review.cases.media.models import StoredMedium
from review.cases.media.pdf import MAX_CHARACTERS, Unreadable, draw_pages
from review.cases.models import Case, readable
from review.labels.models import Seat
from review.rating.adjudication import reviews_to_adjudicate

_RANGE = re.compile(r"bytes=(\d{1,12})-(\d{0,12})")
_NO_SUCH_FILE = "No case that you may read holds such a file."


class Marked(forms.Form):
    """A stretch of a page's text. It goes by place, since addresses end up in logs."""

    start = forms.IntegerField(min_value=0, max_value=MAX_CHARACTERS, required=False)
    end = forms.IntegerField(min_value=0, max_value=MAX_CHARACTERS, required=False)


def medium(request: Request, workspace: Workspace, digest: str) -> HttpResponse:
    """Only images and sounds are served as themselves, under the type that their bytes have."""
    found = _readable_file(request.actor, workspace, digest, kinds=["image", "audio"])
    content = bytes(found.content)
    response = HttpResponse(content, content_type=found.media_type, headers={"Accept-Ranges": "bytes"})
    if asked := _RANGE.fullmatch(request.headers.get("Range", "")):  # Without ranges a browser's player can't seek.
        first, last = int(asked[1]), min(int(asked[2] or len(content)), len(content) - 1)
        if first <= last:
            response.content, response.status_code = content[first : last + 1], 206
            response["Content-Range"] = f"bytes {first}-{last}/{len(content)}"
    return response


def pdf_page(request: Request, workspace: Workspace, digest: str, number: int) -> HttpResponse:
    found, marked = _readable_file(request.actor, workspace, digest, kinds=["pdf"]), Marked(request.GET)
    if not (1 <= number <= len(found.pages) and marked.is_valid()):
        raise NotFound("The document has no such page or passage.")
    stretch = (marked.cleaned_data["start"] or 0, marked.cleaned_data["end"] or 0)
    try:
        [page] = draw_pages(bytes(found.content), [number], stretch)
    except Unreadable as problem:
        raise Refused(f"The page can't be drawn: the file {problem}.") from None
    return HttpResponse(page, content_type="image/jpeg")


def _readable_file(actor: Actor, workspace: Workspace, digest: str, kinds: list[str]) -> StoredMedium:
    files = StoredMedium.objects.filter(workspace=workspace, digest=digest, kind__in=kinds, problem="")
    cases = Case.objects.filter(readable(timezone.now()), pk__in=files.values("uses__case"))
    if not (cases.filter(_shown_to(actor, workspace)).exists() and (found := files.first())):
        raise NotFound(_NO_SUCH_FILE)
    return found


def _shown_to(actor: Actor, workspace: Workspace) -> Q:
    cases = Q(sealed=False) if can(actor, Ability.READ, workspace) else Q(pk__in=[])
    if can(actor, Ability.RATE, workspace):
        cases |= Q(reviews__in=Seat.objects.filter(workspace=workspace, holder=actor.person).values("review"))
    if can(actor, Ability.ADJUDICATE, workspace):
        cases |= Q(pk__in=reviews_to_adjudicate(actor, workspace).values("case"))
    return cases
