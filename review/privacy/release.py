"""The one gate for every use of a case beyond review: gold, an external judge, export and training."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache
from operator import itemgetter
from typing import Any, NamedTuple

from django.db.models import BooleanField, ExpressionWrapper, QuerySet
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.composed import composed_once
from judgegov.base.db import any_of
from judgegov.base.policies.queries import current
from review.cases.content import COLUMNS, Content
from review.cases.media.documents import in_words
from review.cases.media.references import Shelf
from review.cases.media.store import with_files
from review.cases.models import Case, Purpose, has_right, readable
from review.privacy.findings import Dossier, load_dossiers, redacted
from review.privacy.policy import ScanPolicy

NO_RIGHTS, PERSONAL_DATA, EXPIRED = "no_rights", "personal_data", "expired"
CAUSES = (NO_RIGHTS, PERSONAL_DATA, EXPIRED)
UNREAD_MEDIA = "unread_media"
CAMERA_DATA = "[A file is left out here, since it may hold location or camera data.]"
_columns_of = itemgetter(*COLUMNS)


class Release(NamedTuple):
    """Whether one case may go. If so, `text` is its cleared copy: its content's parts and its metadata."""

    cause: str = ""
    text: Mapping[str, Any] = {}
    redactions: Mapping[str, str] = {}
    shelf: Shelf = {}

    @classmethod
    def of(cls, dossier: Dossier) -> "Release":
        if not (dossier.redactions or dossier.shelf):
            return cls(text=dossier.text)
        text = dossier.text
        if words := _in_place_of_files(dossier):
            text = text | in_words(Content._make(_columns_of(text)), words)._asdict()
        text = {name: redacted(value, dossier.redactions) for name, value in text.items()}
        return cls("", text, dossier.redactions, dossier.shelf)

    @property
    def allowed(self) -> bool:
        return not self.cause

    @property
    def content(self) -> Content:
        return Content._make(_columns_of(self.text))

    def whole(self, case_id: int, value: Any) -> Any:
        """Some of its text, with the files in it."""
        return with_files(case_id, value) if self.shelf else value

    def redact(self, value: Any) -> Any:
        """Whatever else goes along with the case (its id, reasons, evidence), cleared in the same way."""
        return redacted(value, self.redactions)


def _in_place_of_files(dossier: Dossier) -> dict[str, str]:
    """A PDF can't be redacted, so where it holds redacted text, only its text goes."""
    words = {}
    for digest, kept in dossier.shelf.items():
        written = [kept.properties, *kept.pages]
        if not kept.may_leave:
            words[digest] = CAMERA_DATA
        elif redacted(written, dossier.redactions) != written:
            words[digest] = kept.text
    return words


@cache
def _rights_to(purpose: str) -> Callable[[int, Iterable[int], datetime], list[tuple[Any, ...]]]:
    @composed_once
    def rights(workspace_id: int, case_ids: Iterable[int], now: datetime) -> QuerySet[Any]:
        cases = Case.objects.filter(any_of("id", case_ids), readable(now), workspace=workspace_id)
        return cases.values_list("id", "published", ExpressionWrapper(has_right(purpose, now), BooleanField()))

    return rights


def release(workspace: Workspace, case_ids: Iterable[int], purpose: str) -> dict[int, Release]:
    """Check right, retention and personal data as they stand now. Call it at each use, a batch at a time."""
    releases = dict.fromkeys(case_ids, Release(EXPIRED))
    entitled, unpublished = [], set()
    for case_id, published, is_permitted in _rights_to(purpose)(workspace.pk, releases, timezone.now()):
        if not is_permitted:
            releases[case_id] = Release(NO_RIGHTS)
            continue
        entitled.append(case_id)
        if not published:
            unpublished.add(case_id)

    policy = current(workspace, ScanPolicy)
    scanner = policy.scanner()
    # A judge is sent the case alone, so what others wrote about it can't hold it back.
    with_notes = () if purpose == Purpose.EXTERNAL else unpublished
    for case_id, dossier in load_dossiers(entitled, with_notes=with_notes).items():
        if case_id in unpublished and dossier.open_findings(scanner):
            releases[case_id] = Release(PERSONAL_DATA)
        elif case_id in unpublished and not policy.media_attestation and dossier.unread_media:
            releases[case_id] = Release(UNREAD_MEDIA)
        else:
            releases[case_id] = Release.of(dossier)
    return releases


def as_exported(workspace: Workspace, notes: Sequence[tuple[int, str]]) -> list[str]:
    """Each (case id, text about it) as a program may read it: cleared, or empty if the case may not be exported."""
    releases = release(workspace, (case_id for case_id, _ in notes), Purpose.EXPORT)
    return [releases[case_id].redact(text) if releases[case_id].allowed else "" for case_id, text in notes]


def remedy(cause: str, purpose: str) -> str:
    """What to do about a refusal, in a sentence."""
    return {
        NO_RIGHTS: f"Grant the {purpose} right under Privacy, Rights, or import the file again and attest it"
        f" (--rights {purpose} --basis TEXT, or --public SOURCE for published data).",
        PERSONAL_DATA: "An admin can redact each finding, or mark it a false alarm, under Privacy, Findings.",
        UNREAD_MEDIA: "The scan can't read images or files. An admin can clear them under Privacy, Findings.",
        EXPIRED: "Its retention has ended or it was erased, so its text is gone.",
    }[cause]
