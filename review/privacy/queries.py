"""What a privacy officer asks about a workspace or a case."""

from datetime import datetime
from typing import Literal

from django.db.models import BooleanField, OuterRef, Q, QuerySet, Subquery
from django.db.models.expressions import RawSQL
from django.utils import timezone
from pydantic import BaseModel, Field

from judgegov.base.access.models import User, Workspace
from judgegov.base.audit.models import Event
from judgegov.base.policies.queries import current
from review.cases.models import Case, CaseText, Purpose, readable
from review.privacy.detectors import KIND_LABELS
from review.privacy.findings import Dossier
from review.privacy.models import Flag, Hold, ScanProgress
from review.privacy.policy import ScanPolicy
from review.privacy.rights import Right

HISTORY = {
    "cases.imported": "Received",
    "rights.granted": "Rights granted",
    "rights.extended": "Rights granted by a later import",
    "rights.withdrawn": "Rights withdrawn",
    "case.cleared": "Findings reviewed",
    "retention.set": "Retention date set",
    "hold.placed": "Legal hold placed",
    "gold.frozen": "Entered or changed in a gold set",
    "cases.exported": "Exported",
    "cases.erased": "Erased",
}


class CaseRight(BaseModel):
    right: Right
    state: Literal["granted", "expired", "withdrawn", "none"]
    basis: str | None = None
    attested_by: str | None = None
    attested_at: datetime | None = None
    expires_at: datetime | None = None


class CaseFinding(BaseModel):
    """The text that was found is shown on the case's privacy page, and never through the API."""

    text: str = Field(exclude=True)
    kind: str | None = None
    part: str | None = Field(None, description="Of an open finding: a part of the case that holds it.")
    state: Literal["open", "redacted", "false_alarm"]
    placeholder: str | None = None


class CaseMedium(BaseModel):
    kind: Literal["image", "audio", "file"]
    cleared: bool
    address: str = Field(exclude=True)  # Empty if the case holds its bytes.
    size: int = Field(description="In bytes; 0 if the case only says where it is kept.")


class PrivacyEvent(BaseModel):
    action: str
    at: datetime
    by: str | None
    rights: list[Right]


def kind_label(kind: str) -> str:
    return KIND_LABELS.get(kind, kind)


def flagged(workspace: Workspace) -> QuerySet[Flag]:
    flags = Flag.objects.filter(readable(timezone.now(), "case__"), workspace=workspace, case__published=None)
    return flags.select_related("case").order_by("-case")


def unscanned(workspace: Workspace) -> int:
    progress = ScanProgress.objects.filter(workspace=workspace).first()
    last = progress.last_ids.get(CaseText._meta.label, 0) if progress else 0
    return Case.objects.filter(workspace=workspace, pk__gt=last, erased_at=None, published=None).count()


def rights_of(case: Case) -> list[CaseRight]:
    rights = []
    for purpose in Purpose.values:
        if attestation := getattr(case, f"{purpose}_right"):
            lapsed = attestation.expires_at and attestation.expires_at <= timezone.now()
            terms = {name: getattr(attestation, name) for name in ("basis", "attested_at", "expires_at")}
            by = attestation.attested_by.username if attestation.attested_by else None
            terms.update(state="expired" if lapsed else "granted", attested_by=by)
        else:
            terms = {"state": "withdrawn" if purpose in case.withdrawn_rights else "none"}
        rights.append(CaseRight.model_validate({"right": purpose, **terms}))
    return rights


def findings_of(case: Case, dossier: Dossier) -> list[CaseFinding]:
    found = {each.text: each for each in dossier.open_findings(current(case.workspace, ScanPolicy).scanner())}
    return [
        *(CaseFinding(text=text, kind=each.kind, part=str(each.path[0]), state="open") for text, each in found.items()),
        *(CaseFinding(text=text, state="redacted", placeholder=mark) for text, mark in dossier.redactions.items()),
        *(CaseFinding(text=text, state="false_alarm") for text in dossier.false_alarms),
    ]


def media_of(dossier: Dossier) -> list[CaseMedium]:
    unread = dossier.unread_media
    return [
        CaseMedium.model_validate({**each._asdict(), "cleared": each not in unread, "size": each.size})
        for each in dossier.media
    ]


def holds_on(case: Case) -> QuerySet[Hold]:
    standing = Hold.objects.filter(workspace=case.workspace_id, released_at=None)
    return standing.filter(Q(covers_all=True) | Q(pk__in=case.holds.values("pk"))).order_by("pk")


def history_of(case: Case) -> list[PrivacyEvent]:
    """Events on many cases name them as ranges of ids."""
    path = f"strict $.case_ids[*] ? (@[0] <= {case.pk:d} && @[1] >= {case.pk:d})"
    in_ranges = RawSQL("data @? %s::jsonpath", [path], BooleanField())
    events = Event.objects.filter(workspace_id=case.workspace_id, action__in=HISTORY, at__gte=case.received_at)
    events = events.filter(Q(subject_type="case", subject_id=case.pk) | Q(in_ranges)).order_by("id")
    by = Subquery(User.objects.filter(pk=OuterRef("actor_id")).values("username"))
    return [
        PrivacyEvent(action=action, at=at, by=name, rights=purposes or [])
        for action, at, name, purposes in events.values_list("action", "at", by, "data__purposes")
    ]
