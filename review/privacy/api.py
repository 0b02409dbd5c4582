"""Rights, findings, retention, holds and erasure."""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import Annotated, Any

from django.db.models import Count
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from pydantic import AfterValidator, AwareDatetime, BaseModel, Field
from rest_framework.request import Request
from rest_framework.response import Response

from judgegov.base.api.pagination import PAGING, Linked
from judgegov.base.api.parsing import Body, parse
from judgegov.base.api.views import WorkspaceView
from judgegov.base.policies.queries import current
from review.cases.models import Attestation, Case
from review.cases.policy import DataPolicy
from review.cases.queries import find_case
from review.privacy import erasure, queries, retention, rights
from review.privacy.clearing import MAX_BY_HAND, clear
from review.privacy.findings import load_dossiers
from review.privacy.learners import StoppedJudge
from review.privacy.models import Hold
from review.privacy.rights import Right, Touched
from review.privacy.selection import Selection, select

TAGS = ["Privacy"]
Moment = Annotated[
    AwareDatetime,
    Field(gt=datetime(2000, 1, 1, tzinfo=UTC), lt=datetime(9000, 1, 1, tzinfo=UTC)),
    AfterValidator(lambda moment: moment.astimezone(UTC)),  # PostgreSQL refuses offsets of 16 hours or more.
]
Texts = Annotated[list[Annotated[str, Field(max_length=MAX_BY_HAND)]], Field(max_length=200)]
DryRun = Annotated[bool, Field(description="Only say what would happen.")]


class RightsGrant(Body):
    cases: Selection
    rights: list[Right] = Field(min_length=1)
    basis: str = Field(min_length=1, max_length=1000)
    expires_at: Moment | None = None


class RightsGranted(BaseModel):
    cases: int


class RightsWithdrawal(Body):
    cases: Selection
    rights: list[Right] = Field(min_length=1)
    dry_run: DryRun = False


class RightsAttestation(BaseModel):
    id: int
    rights: list[Right]
    basis: str
    is_public: bool
    attested_by: str | None
    attested_at: datetime
    expires_at: datetime | None
    withdrawn_at: datetime | None


class RightsAttestations(Linked):
    results: list[RightsAttestation]


class Rights(WorkspaceView):
    @extend_schema(tags=TAGS, parameters=PAGING, responses=RightsAttestations)
    def get(self, request: Request) -> Response:
        """Who attested which uses, on what basis."""
        rows = Attestation.objects.filter(workspace=self.workspace).select_related("attested_by")
        return self.get_paginated_response(
            [
                {name: getattr(each, name, None) for name in RightsAttestation.model_fields}
                | {"rights": each.purposes, "attested_by": each.attested_by and each.attested_by.username}
                for each in self.paginate_queryset(rows) or []
            ]
        )

    @extend_schema(tags=TAGS, request=RightsGrant, responses=RightsGranted)
    def post(self, request: Request) -> Response:
        """Grant rights for cases that are already here."""
        body = parse(request, RightsGrant)
        terms = body.model_dump(exclude={"cases"})
        return Response(
            {"cases": rights.grant(actor=self.actor, workspace=self.workspace, selection=body.cases, **terms)}
        )


class Withdrawals(WorkspaceView):
    @extend_schema(tags=TAGS, request=RightsWithdrawal, responses=Touched)
    def post(self, request: Request) -> Response:
        """Withdraw rights at once, and learn what that touches."""
        body = parse(request, RightsWithdrawal)
        terms = body.model_dump(exclude={"cases"})
        touched = rights.withdraw(actor=self.actor, workspace=self.workspace, selection=body.cases, **terms)
        return Response(touched.model_dump())


class FlaggedCase(BaseModel):
    id: str
    kinds: list[str]


class FlaggedCases(Linked):
    results: list[FlaggedCase]


class ScanFindingsView(WorkspaceView):
    ordering = "-case_id"

    @extend_schema(tags=TAGS, parameters=PAGING, responses=FlaggedCases)
    def get(self, request: Request) -> Response:
        """Cases in which the background scan found something that nobody has cleared."""
        flags = self.paginate_queryset(queries.flagged(self.workspace)) or []
        return self.get_paginated_response([{"id": flag.case.external_id, "kinds": flag.kinds} for flag in flags])


class CasePrivacy(BaseModel):
    id: str
    rights: list[queries.CaseRight]
    published: bool
    findings: list[queries.CaseFinding]
    media: list[queries.CaseMedium]
    retain_until: datetime | None
    erased_at: datetime | None
    holds: list[int]
    history: list[queries.PrivacyEvent]


class CaseClearing(Body):
    redact: Texts = Field([], description="Findings, or any other text of the case.")
    redact_findings: bool = Field(False, description="Redact every finding that is still open.")
    false_alarms: Texts = []
    undo: Texts = Field([], description="Texts that were redacted or marked a false alarm.")
    clear_media: bool | None = Field(None, description="Let its images and files be exported, or hold them back.")


class CaseRetention(Body):
    retain_until: Moment


class PrivacyOfCase(WorkspaceView):
    @extend_schema(tags=TAGS, responses=CasePrivacy)
    def get(self, request: Request, name: str) -> Response:
        """A case's rights, findings and retention, and what has happened to it."""
        return _privacy_of(find_case(self.workspace, name))

    @extend_schema(tags=TAGS, request=CaseClearing, responses=CasePrivacy)
    def post(self, request: Request, name: str) -> Response:
        """Redact text, mark findings as false alarms, or clear images and files."""
        case = find_case(self.workspace, name)
        clear(actor=self.actor, case=case, **parse(request, CaseClearing).model_dump())
        return _privacy_of(case)

    @extend_schema(tags=TAGS, request=CaseRetention, responses=CasePrivacy)
    def patch(self, request: Request, name: str) -> Response:
        """Give the case a retention date of its own."""
        until = parse(request, CaseRetention).retain_until
        retention.keep_until(actor=self.actor, case=find_case(self.workspace, name), until=until)
        return _privacy_of(find_case(self.workspace, name))


def _privacy_of(case: Case) -> Response:
    dossier = load_dossiers([case.pk]).get(case.pk)
    report = CasePrivacy(
        id=case.external_id,
        rights=queries.rights_of(case),
        published=case.published_id is not None,
        findings=queries.findings_of(case, dossier) if dossier else [],
        media=queries.media_of(dossier) if dossier else [],
        retain_until=case.retain_until,
        erased_at=case.erased_at,
        holds=[hold.pk for hold in queries.holds_on(case)],
        history=queries.history_of(case),
    )
    return Response(report.model_dump())


class RetentionPreview(BaseModel):
    cases: int = Field(description="That the period governs.")
    erased_now: int
    held: int = Field(description="Past the period, so unreadable, but kept under a legal hold.")
    erased_soon: int = Field(description="Within 30 days.")
    pending: int = Field(description="Past the period and without a decision.")
    gold: int = Field(description="Past the period and in a gold set.")
    judges: list[StoppedJudge]


class RetentionChange(Body):
    policy: DataPolicy
    dry_run: DryRun = False


class Retention(WorkspaceView):
    @extend_schema(tags=TAGS, responses=DataPolicy)
    def get(self, request: Request) -> Response:
        """The workspace's retention period and default rights."""
        return Response(current(self.workspace, DataPolicy).model_dump())

    @extend_schema(tags=TAGS, request=RetentionChange, responses=RetentionPreview)
    def put(self, request: Request) -> Response:
        """Replace them. A new period also applies to the cases already here."""
        body = parse(request, RetentionChange)
        preview = retention.preview_period(self.workspace, body.policy.retention_days)
        if not body.dry_run:
            retention.revise_data_policy(actor=self.actor, workspace=self.workspace, policy=body.policy)
        return Response(asdict(preview))


class ErasureRequest(Body):
    cases: Selection
    dry_run: DryRun = False


class ErasureResult(BaseModel):
    erased: int
    held: int = Field(description="Kept under a legal hold.")
    gold_sets: dict[str, int] = Field(description="How many cases each loses.")
    judges: list[StoppedJudge]


class Erasures(WorkspaceView):
    @extend_schema(tags=TAGS, request=ErasureRequest, responses=ErasureResult)
    def post(self, request: Request) -> Response:
        """Erase every copy of these cases' text."""
        body = parse(request, ErasureRequest)
        cases = select(self.workspace, body.cases)
        preview = erasure.preview_erasure(self.workspace, cases)
        result = erasure.Erased(preview.cases, preview.held)
        if not body.dry_run:
            ids = list(cases.values_list("id", flat=True))
            result = erasure.erase(actor=self.actor, workspace=self.workspace, case_ids=ids)
        judges = [asdict(judge) for judge in preview.judges]
        return Response({**asdict(result), "gold_sets": preview.touched.gold_sets, "judges": judges})


class NewLegalHold(Body):
    reference: str = Field(min_length=1, max_length=200)
    cases: Selection


class LegalHold(BaseModel):
    id: int
    reference: str
    covers_all: bool
    size: int = Field(description="The cases named; 0 when it covers all.")
    placed_at: datetime
    released_at: datetime | None


class LegalHolds(Linked):
    results: list[LegalHold]


def _holds(view: WorkspaceView) -> Any:
    return Hold.objects.filter(workspace=view.workspace).annotate(size=Count("cases")).values(*LegalHold.model_fields)


class Holds(WorkspaceView):
    @extend_schema(tags=TAGS, parameters=PAGING, responses=LegalHolds)
    def get(self, request: Request) -> Response:
        """Legal holds, newest first."""
        return self.get_paginated_response(self.paginate_queryset(_holds(self)))

    @extend_schema(tags=TAGS, request=NewLegalHold, responses={201: LegalHold})
    def post(self, request: Request) -> Response:
        """Keep cases from erasure, by request or by retention."""
        body = parse(request, NewLegalHold)
        hold = retention.place_hold(
            actor=self.actor, workspace=self.workspace, reference=body.reference, selection=body.cases
        )
        return Response(_holds(self).get(pk=hold.pk), status=201)


class HoldRelease(WorkspaceView):
    @extend_schema(tags=TAGS, request=None, responses=LegalHold)
    def post(self, request: Request, hold_id: int) -> Response:
        """End a hold."""
        retention.release_hold(actor=self.actor, hold=get_object_or_404(Hold, workspace=self.workspace, pk=hold_id))
        return Response(_holds(self).get(pk=hold_id))
