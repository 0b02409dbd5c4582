"""Rights, findings, retention, holds and erasure."""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import Annotated, Any

from django.db.models import Count
from django.shortcuts import get_object_or_404
from pydantic import AfterValidator, AwareDatetime, BaseModel, Field

from judgegov.base.api.pagination import Page
from judgegov.base.api.parsing import Shown, Username
from judgegov.base.api.signature import Created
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


class RightsGrant(BaseModel):
    cases: Selection
    rights: list[Right] = Field(min_length=1)
    basis: str = Field(min_length=1, max_length=1000)
    expires_at: Moment | None = None


class RightsGranted(BaseModel):
    cases: int


class RightsWithdrawal(BaseModel):
    cases: Selection
    rights: list[Right] = Field(min_length=1)
    dry_run: DryRun = False


class RightsAttestation(Shown):
    id: int
    rights: list[Right] = Field(validation_alias="purposes")
    basis: str
    is_public: bool
    attested_by: Username | None
    attested_at: datetime
    expires_at: datetime | None
    withdrawn_at: datetime | None


class Rights(WorkspaceView):
    def get(self) -> Page[RightsAttestation]:
        """Who attested which uses, on what basis."""
        return self.page(Attestation.objects.filter(workspace=self.workspace).select_related("attested_by"))

    def post(self, body: RightsGrant) -> RightsGranted:
        """Grant rights for cases that are already here."""
        terms = body.model_dump(exclude={"cases"})
        return RightsGranted(
            cases=rights.grant(actor=self.actor, workspace=self.workspace, selection=body.cases, **terms)
        )


class Withdrawals(WorkspaceView):
    def post(self, body: RightsWithdrawal) -> Touched:
        """Withdraw rights at once, and learn what that touches."""
        terms = body.model_dump(exclude={"cases"})
        return rights.withdraw(actor=self.actor, workspace=self.workspace, selection=body.cases, **terms)


class FlaggedCase(BaseModel):
    id: str
    kinds: list[str]


class ScanFindingsView(WorkspaceView):
    ordering = "-case_id"

    def get(self) -> Page[FlaggedCase]:
        """Cases in which the background scan found something that nobody has cleared."""
        flags = self.paginate(queries.flagged(self.workspace))
        return self.linked([{"id": flag.case.external_id, "kinds": flag.kinds} for flag in flags])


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


class CaseClearing(BaseModel):
    redact: Texts = Field([], description="Findings, or any other text of the case.")
    redact_findings: bool = Field(False, description="Redact every finding that is still open.")
    false_alarms: Texts = []
    undo: Texts = Field([], description="Texts that were redacted or marked a false alarm.")
    clear_media: bool | None = Field(None, description="Let its images and files be exported, or hold them back.")


class CaseRetention(BaseModel):
    retain_until: Moment


class PrivacyOfCase(WorkspaceView):
    def get(self, name: str) -> CasePrivacy:
        """A case's rights, findings and retention, and what has happened to it."""
        return _privacy_of(find_case(self.workspace, name))

    def post(self, name: str, body: CaseClearing) -> CasePrivacy:
        """Redact text, mark findings as false alarms, or clear images and files."""
        case = find_case(self.workspace, name)
        clear(actor=self.actor, case=case, **body.model_dump())
        return _privacy_of(case)

    def patch(self, name: str, body: CaseRetention) -> CasePrivacy:
        """Give the case a retention date of its own."""
        until = body.retain_until
        retention.keep_until(actor=self.actor, case=find_case(self.workspace, name), until=until)
        return _privacy_of(find_case(self.workspace, name))


def _privacy_of(case: Case) -> CasePrivacy:
    dossier = load_dossiers([case.pk]).get(case.pk)
    return CasePrivacy(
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


class RetentionPreview(Shown):
    cases: int = Field(description="That the period governs.")
    erased_now: int
    held: int = Field(description="Past the period, so unreadable, but kept under a legal hold.")
    erased_soon: int = Field(description="Within 30 days.")
    pending: int = Field(description="Past the period and without a decision.")
    gold: int = Field(description="Past the period and in a gold set.")
    judges: list[StoppedJudge]


class RetentionChange(BaseModel):
    policy: DataPolicy
    dry_run: DryRun = False


class Retention(WorkspaceView):
    def get(self) -> DataPolicy:
        """The workspace's retention period and default rights."""
        return current(self.workspace, DataPolicy)

    def put(self, body: RetentionChange) -> RetentionPreview:
        """Replace them. A new period also applies to the cases already here."""
        preview = retention.preview_period(self.workspace, body.policy.retention_days)
        if not body.dry_run:
            retention.revise_data_policy(actor=self.actor, workspace=self.workspace, policy=body.policy)
        return RetentionPreview.model_validate(preview)


class ErasureRequest(BaseModel):
    cases: Selection
    dry_run: DryRun = False


class ErasureResult(BaseModel):
    erased: int
    held: int = Field(description="Kept under a legal hold.")
    gold_sets: dict[str, int] = Field(description="How many cases each loses.")
    judges: list[StoppedJudge]


class Erasures(WorkspaceView):
    def post(self, body: ErasureRequest) -> ErasureResult:
        """Erase every copy of these cases' text."""
        cases = select(self.workspace, body.cases)
        preview = erasure.preview_erasure(self.workspace, cases)
        result = erasure.Erased(preview.cases, preview.held)
        if not body.dry_run:
            ids = list(cases.values_list("id", flat=True))
            result = erasure.erase(actor=self.actor, workspace=self.workspace, case_ids=ids)
        return ErasureResult(**asdict(result), gold_sets=preview.touched.gold_sets, judges=preview.judges)


class NewLegalHold(BaseModel):
    reference: str = Field(min_length=1, max_length=200)
    cases: Selection


class LegalHold(BaseModel):
    id: int
    reference: str
    covers_all: bool
    size: int = Field(description="The cases named; 0 when it covers all.")
    placed_at: datetime
    released_at: datetime | None


def _holds(view: WorkspaceView) -> Any:
    return Hold.objects.filter(workspace=view.workspace).annotate(size=Count("cases")).values(*LegalHold.model_fields)


class Holds(WorkspaceView):
    def get(self) -> Page[LegalHold]:
        """Legal holds, newest first."""
        return self.page(_holds(self))

    def post(self, body: NewLegalHold) -> Created[LegalHold]:
        """Keep cases from erasure, by request or by retention."""
        hold = retention.place_hold(
            actor=self.actor, workspace=self.workspace, reference=body.reference, selection=body.cases
        )
        return _holds(self).get(pk=hold.pk)


class HoldRelease(WorkspaceView):
    def post(self, hold_id: int) -> LegalHold:
        """End a hold."""
        retention.release_hold(actor=self.actor, hold=get_object_or_404(Hold, workspace=self.workspace, pk=hold_id))
        return _holds(self).get(pk=hold_id)
