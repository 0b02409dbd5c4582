"""Gold sets: their settings, admission, cases and versions, and disputes over their labels."""

from datetime import datetime
from typing import Annotated, Any, Literal

from django.db import transaction
from django.shortcuts import get_object_or_404
from pydantic import BaseModel, Field

from calibration.gold import candidates, curation, disputes, labels
from calibration.gold.admission import MAX_NAME, admit, ensure_set
from calibration.gold.models import Dispute, GoldSet
from calibration.gold.profile import GoldProfile, profile_of
from calibration.gold.queries import version_of
from judgegov.base.api.pagination import Page
from judgegov.base.api.parsing import Shown
from judgegov.base.api.signature import Created
from judgegov.base.api.views import WorkspaceView
from review.cases.queries import find_case
from review.labels.blindness import masked_among
from review.privacy.api import DryRun, RetentionPreview
from review.privacy.selection import Selection, Text, select

TAGS = ["Gold sets"]
SetPurpose = Literal["representative", "stress"]
Cause = Literal["no_rights", "personal_data", "expired", "no_consensus", "unread_media"]
Number = Annotated[int, Field(ge=1, lt=2**31)]
Version = Annotated[Number | None, Field(description="Left out: the latest.")]
Earlier = Annotated[Number | None, Field(description="Left out: the version before.")]
Reason = Annotated[str, Field(max_length=10_000)]


# Gold sets: their settings, admission and profile.


class GoldVersionSummary(Shown):
    number: int
    cause: str
    size: int
    probability: float | None
    created_at: datetime


class GoldSetSummary(Shown):
    id: int
    name: str
    purpose: SetPurpose
    sealed_attempts: int | None
    auto_admit: bool
    retention_days: int | None
    latest: GoldVersionSummary | None


class NewGoldSet(BaseModel):
    name: str = Field(min_length=1, max_length=MAX_NAME)
    purpose: SetPurpose


class GoldSetView(WorkspaceView):
    def gold_set(self, set_id: int) -> GoldSet:
        return get_object_or_404(self.workspace.gold_sets, pk=set_id)


class Sets(WorkspaceView):
    def get(self) -> Page[GoldSetSummary]:
        """The workspace's gold sets."""
        return self.page(self.workspace.gold_sets.all())

    def post(self, body: NewGoldSet) -> GoldSetSummary:
        """Make a set, or find the one with this name and purpose."""
        made = ensure_set(actor=self.actor, workspace=self.workspace, **body.model_dump())
        return GoldSetSummary.model_validate(made)


class GoldSetChange(BaseModel):
    auto_admit: bool | None = None
    sealed_attempts: int | None = Field(None, ge=1, le=curation.MAX_ATTEMPTS, description="Seals it for good.")


class OneSet(GoldSetView):
    def get(self, set_id: int) -> GoldSetSummary:
        """One gold set."""
        return GoldSetSummary.model_validate(self.gold_set(set_id))

    def patch(self, set_id: int, body: GoldSetChange) -> GoldSetSummary:
        """Turn automatic admission on or off. Owners can also seal the set."""
        gold_set = self.gold_set(set_id)
        with transaction.atomic():
            if body.sealed_attempts:
                curation.seal(actor=self.actor, gold_set=gold_set, attempts=body.sealed_attempts)
            if body.auto_admit is not None:
                curation.set_auto_admit(actor=self.actor, gold_set=gold_set, on=body.auto_admit)
        return GoldSetSummary.model_validate(gold_set)


class GoldSetPeriod(BaseModel):
    days: int | None = Field(ge=1, le=36500, description="Null: the workspace's period.")
    dry_run: DryRun = False


class GoldRetentionView(GoldSetView):
    def put(self, set_id: int, body: GoldSetPeriod) -> RetentionPreview:
        """Keep the set's cases for a period of its own."""
        gold_set = self.gold_set(set_id)
        preview = curation.preview_set_period(gold_set, body.days)
        if not body.dry_run:
            curation.set_period(actor=self.actor, gold_set=gold_set, days=body.days)
        return RetentionPreview.model_validate(preview)


class GoldCandidate(BaseModel):
    id: str
    verdict: str | None = Field(description="Null without consensus, or while you may still rate the case.")
    refusal: Cause | None


class GoldAdmissionRequest(BaseModel):
    ids: list[Text] | None = Field(None, min_length=1, max_length=10_000, description="Left out: the whole inbox.")


class GoldRefusal(BaseModel):
    id: str
    cause: Cause


class GoldAdmission(BaseModel):
    gold_set: str
    version: int | None
    size: int
    admitted: int
    refused: dict[str, int]
    refusals: list[GoldRefusal] = Field(description="The first 1,000.")
    not_drawn: int
    awaiting_review: int
    advice: list[str]


class Inbox(GoldSetView):
    def get(self, set_id: int) -> Page[GoldCandidate]:
        """Resolved cases that are not in the set, with what keeps each out."""
        gold_set = self.gold_set(set_id)
        ids = [case.pk for case in self.paginate(candidates.inbox(gold_set))]
        hidden = masked_among(self.actor, self.workspace, ids)
        rows = [
            {
                "id": each.case.external_id,
                "verdict": each.resolution.verdict if each.resolution and each.case.pk not in hidden else None,
                "refusal": each.refusal or None,
            }
            for each in reversed(candidates.check(gold_set, ids))
        ]
        return self.linked(rows)

    def post(self, set_id: int, body: GoldAdmissionRequest) -> Annotated[Any, GoldAdmission]:
        """Admit those that pass every check, as a new version."""
        gold_set, names = self.gold_set(set_id), body.ids
        ids = list(select(self.workspace, Selection(ids=names)).values_list("id", flat=True)) if names else None
        return admit(actor=self.actor, gold_set=gold_set, case_ids=ids).as_json()


class Profile(GoldSetView):
    def get(
        self, set_id: int, *, version: Version = None, fpr: Annotated[float, Field(ge=0.001, le=0.99)] = 0.1
    ) -> GoldProfile:
        """Balance, coverage, duplicates, overlap with prompts, and the size that an FPR needs."""
        return profile_of(version_of(self.gold_set(set_id), version), fpr)


# A gold set's cases and versions, and disputes over their labels.


class LabelQuery(BaseModel):
    version: Version = None
    verdict: str = ""
    difficulty: str = ""
    domain: str = ""
    hard_type: str = ""
    criterion: str = ""


class GoldCasesView(GoldSetView):
    def get(self, set_id: int, query: LabelQuery) -> Page[labels.GoldLabel]:
        """A version's labels. A reason comes only for a case that may be exported."""
        version = version_of(self.gold_set(set_id), query.version)
        rows = self.paginate(labels.narrowed(self.actor, version, dict(query)))
        return self.linked(labels.labels_for(self.actor, version.gold_set, rows))


class GoldDescription(BaseModel):
    difficulty: Literal["clear", "subtle"] | None = None
    hard_types: list[Text] | None = Field(None, max_length=100)
    criteria: list[Text] | None = Field(None, max_length=100)
    reason: Reason | None = None


class GoldCaseView(GoldSetView):
    def patch(self, set_id: int, name: str, body: GoldDescription) -> GoldVersionSummary:
        """Describe a case anew, in a new version."""
        gold_set, case = self.gold_set(set_id), find_case(self.workspace, name)
        made = curation.describe(actor=self.actor, gold_set=gold_set, case=case, **body.model_dump())
        return GoldVersionSummary.model_validate(made)

    def delete(self, set_id: int, name: str) -> GoldVersionSummary:
        """Leave a case out of a stress set's next version."""
        made = curation.remove(actor=self.actor, gold_set=self.gold_set(set_id), case=find_case(self.workspace, name))
        return GoldVersionSummary.model_validate(made)


class Versions(GoldSetView):
    def get(self, set_id: int) -> Page[GoldVersionSummary]:
        """The set's frozen versions, newest first."""
        return self.page(self.gold_set(set_id).versions.all())


class GoldChangesView(GoldSetView):
    def get(self, set_id: int, *, version: Version = None, since: Earlier = None) -> Page[labels.GoldChange]:
        """How a version differs from an earlier one."""
        newer = version_of(self.gold_set(set_id), version)
        older = version_of(newer.gold_set, since or max(newer.number - 1, 1))
        rows = self.paginate(labels.changed_between(older, newer))
        return self.linked(labels.changes_for(self.actor, older, rows))


class NewGoldDispute(BaseModel):
    case: Text
    reason: Reason


class GoldDispute(BaseModel):
    id: int
    case: str
    reason: str = Field(description="Empty while you may still rate the case, or if it may not be exported.")
    raised_at: datetime
    outcome: Literal["upheld", "corrected", "removed", "lapsed"] | None


def _dispute(row: Dispute, reason: str) -> GoldDispute:
    shown = {"case": row.case.external_id, "reason": reason, "outcome": row.outcome or None}
    return GoldDispute.model_validate(vars(row) | shown)


class Disputes(WorkspaceView):
    def get(self) -> Page[GoldDispute]:
        """Disputed gold labels, newest first."""
        rows = self.paginate(disputes.visible_disputes(self.workspace))
        return self.linked([_dispute(*each) for each in disputes.with_reasons(self.actor, self.workspace, rows)])

    def post(self, body: NewGoldDispute) -> Created[GoldDispute]:
        """Send a gold case to people again. Open to every member of the workspace."""
        raised = disputes.dispute(actor=self.actor, case=find_case(self.workspace, body.case), reason=body.reason)
        return _dispute(raised, body.reason)
