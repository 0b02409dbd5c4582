"""Gold sets: their settings, admission, cases and versions, and disputes over their labels."""

from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Any, Literal

from django.db import transaction
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import BaseModel, Field
from rest_framework.request import Request
from rest_framework.response import Response

from calibration.gold import candidates, curation, disputes, labels
from calibration.gold.admission import MAX_NAME, admit, ensure_set
from calibration.gold.models import Dispute, GoldSet, GoldVersion
from calibration.gold.profile import GoldProfile, profile_of
from calibration.gold.queries import version_of
from judgegov.base.api.pagination import PAGING, Linked
from judgegov.base.api.parsing import Body, parse
from judgegov.base.api.views import WorkspaceView
from review.cases.queries import find_case
from review.labels.blindness import masked_among
from review.privacy.api import DryRun, RetentionPreview
from review.privacy.selection import Selection, Text, select

TAGS = ["Gold sets"]
VERSION = OpenApiParameter("version", int, description="Left out: the latest.")
SetPurpose = Literal["representative", "stress"]
Cause = Literal["no_rights", "personal_data", "expired", "no_consensus"]
Number = Annotated[int, Field(ge=1, lt=2**31)]
FILTERS = ("verdict", "difficulty", "domain", "hard_type", "criterion")
Reason = Annotated[str, Field(max_length=10_000)]


# Gold sets: their settings, admission and profile.


class GoldVersionSummary(BaseModel):
    number: int
    cause: str
    size: int
    probability: float | None
    created_at: datetime


class GoldSetSummary(BaseModel):
    id: int
    name: str
    purpose: SetPurpose
    sealed_attempts: int | None
    auto_admit: bool
    retention_days: int | None
    latest: GoldVersionSummary | None


class GoldSets(Linked):
    results: list[GoldSetSummary]


class NewGoldSet(Body):
    name: str = Field(min_length=1, max_length=MAX_NAME)
    purpose: SetPurpose


class GoldQuery(BaseModel):
    version: Number | None = None
    since: Number | None = None
    fpr: float = Field(0.1, ge=0.001, le=0.99)


def dump(model: type[BaseModel], row: Any) -> dict[str, Any]:
    return model.model_validate(row, from_attributes=True).model_dump()


class GoldSetView(WorkspaceView):
    def gold_set(self, set_id: int) -> GoldSet:
        return get_object_or_404(self.workspace.gold_sets, pk=set_id)

    @property
    def query(self) -> GoldQuery:
        return GoldQuery.model_validate(self.request.query_params.dict())

    def asked_version(self, set_id: int) -> GoldVersion:
        return version_of(self.gold_set(set_id), self.query.version)


class Sets(WorkspaceView):
    @extend_schema(tags=TAGS, operation_id="gold_sets_list", parameters=PAGING, responses=GoldSets)
    def get(self, request: Request) -> Response:
        """The workspace's gold sets."""
        rows = self.paginate_queryset(self.workspace.gold_sets.all()) or []
        return self.get_paginated_response([dump(GoldSetSummary, each) for each in rows])

    @extend_schema(tags=TAGS, request=NewGoldSet, responses=GoldSetSummary)
    def post(self, request: Request) -> Response:
        """Make a set, or find the one with this name and purpose."""
        made = ensure_set(actor=self.actor, workspace=self.workspace, **parse(request, NewGoldSet).model_dump())
        return Response(dump(GoldSetSummary, made))


class GoldSetChange(Body):
    auto_admit: bool | None = None
    sealed_attempts: int | None = Field(None, ge=1, le=curation.MAX_ATTEMPTS, description="Seals it for good.")


class OneSet(GoldSetView):
    @extend_schema(tags=TAGS, responses=GoldSetSummary)
    def get(self, request: Request, set_id: int) -> Response:
        """One gold set."""
        return Response(dump(GoldSetSummary, self.gold_set(set_id)))

    @extend_schema(tags=TAGS, request=GoldSetChange, responses=GoldSetSummary)
    def patch(self, request: Request, set_id: int) -> Response:
        """Turn automatic admission on or off. Owners can also seal the set."""
        gold_set, body = self.gold_set(set_id), parse(request, GoldSetChange)
        with transaction.atomic():
            if body.sealed_attempts:
                curation.seal(actor=self.actor, gold_set=gold_set, attempts=body.sealed_attempts)
            if body.auto_admit is not None:
                curation.set_auto_admit(actor=self.actor, gold_set=gold_set, on=body.auto_admit)
        return Response(dump(GoldSetSummary, gold_set))


class GoldSetPeriod(Body):
    days: int | None = Field(ge=1, le=36500, description="Null: the workspace's period.")
    dry_run: DryRun = False


class GoldRetentionView(GoldSetView):
    @extend_schema(tags=TAGS, request=GoldSetPeriod, responses=RetentionPreview)
    def put(self, request: Request, set_id: int) -> Response:
        """Keep the set's cases for a period of its own."""
        gold_set, body = self.gold_set(set_id), parse(request, GoldSetPeriod)
        preview = curation.preview_set_period(gold_set, body.days)
        if not body.dry_run:
            curation.set_period(actor=self.actor, gold_set=gold_set, days=body.days)
        return Response(asdict(preview))


class GoldCandidate(BaseModel):
    id: str
    verdict: str | None = Field(description="Null without consensus, or while you may still rate the case.")
    refusal: Cause | None


class GoldCandidates(Linked):
    results: list[GoldCandidate]


class GoldAdmissionRequest(Body):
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
    @extend_schema(tags=TAGS, parameters=PAGING, responses=GoldCandidates)
    def get(self, request: Request, set_id: int) -> Response:
        """Resolved cases that are not in the set, with what keeps each out."""
        gold_set = self.gold_set(set_id)
        ids = [case.pk for case in self.paginate_queryset(candidates.inbox(gold_set)) or []]
        hidden = masked_among(self.actor, self.workspace, ids)
        rows = [
            GoldCandidate.model_validate(
                {
                    "id": each.case.external_id,
                    "verdict": each.resolution.verdict if each.resolution and each.case.pk not in hidden else None,
                    "refusal": each.refusal or None,
                }
            )
            for each in reversed(candidates.check(gold_set, ids))
        ]
        return self.get_paginated_response([row.model_dump() for row in rows])

    @extend_schema(tags=TAGS, request=GoldAdmissionRequest, responses=GoldAdmission)
    def post(self, request: Request, set_id: int) -> Response:
        """Admit those that pass every check, as a new version."""
        gold_set, names = self.gold_set(set_id), parse(request, GoldAdmissionRequest).ids
        ids = list(select(self.workspace, Selection(ids=names)).values_list("id", flat=True)) if names else None
        return Response(admit(actor=self.actor, gold_set=gold_set, case_ids=ids).as_json())


class Profile(GoldSetView):
    @extend_schema(tags=TAGS, parameters=[VERSION, OpenApiParameter("fpr", float, default=0.1)], responses=GoldProfile)
    def get(self, request: Request, set_id: int) -> Response:
        """Balance, coverage, duplicates, overlap with prompts, and the size that an FPR needs."""
        return Response(profile_of(self.asked_version(set_id), self.query.fpr).model_dump())


# A gold set's cases and versions, and disputes over their labels.


class GoldLabels(Linked):
    results: list[labels.GoldLabel]


class GoldCasesView(GoldSetView):
    @extend_schema(
        tags=TAGS,
        parameters=[VERSION, *(OpenApiParameter(name, str) for name in FILTERS), *PAGING],
        responses=GoldLabels,
    )
    def get(self, request: Request, set_id: int) -> Response:
        """A version's labels. A reason comes only for a case that may be exported."""
        version = self.asked_version(set_id)
        rows = self.paginate_queryset(labels.narrowed(self.actor, version, request.query_params)) or []
        return self.get_paginated_response(
            [each.model_dump() for each in labels.labels_for(self.actor, version.gold_set, rows)]
        )


class GoldDescription(Body):
    difficulty: Literal["clear", "subtle"] | None = None
    hard_types: list[Text] | None = Field(None, max_length=100)
    criteria: list[Text] | None = Field(None, max_length=100)
    reason: Reason | None = None


class GoldCaseView(GoldSetView):
    @extend_schema(tags=TAGS, request=GoldDescription, responses=GoldVersionSummary)
    def patch(self, request: Request, set_id: int, name: str) -> Response:
        """Describe a case anew, in a new version."""
        gold_set, case = self.gold_set(set_id), find_case(self.workspace, name)
        made = curation.describe(
            actor=self.actor, gold_set=gold_set, case=case, **parse(request, GoldDescription).model_dump()
        )
        return Response(dump(GoldVersionSummary, made))

    @extend_schema(tags=TAGS, responses={200: GoldVersionSummary})
    def delete(self, request: Request, set_id: int, name: str) -> Response:
        """Leave a case out of a stress set's next version."""
        made = curation.remove(actor=self.actor, gold_set=self.gold_set(set_id), case=find_case(self.workspace, name))
        return Response(dump(GoldVersionSummary, made))


class GoldVersions(Linked):
    results: list[GoldVersionSummary]


class Versions(GoldSetView):
    @extend_schema(tags=TAGS, parameters=PAGING, responses=GoldVersions)
    def get(self, request: Request, set_id: int) -> Response:
        """The set's frozen versions, newest first."""
        rows = self.paginate_queryset(self.gold_set(set_id).versions.all()) or []
        return self.get_paginated_response([dump(GoldVersionSummary, each) for each in rows])


class GoldChanges(Linked):
    results: list[labels.GoldChange]


class GoldChangesView(GoldSetView):
    @extend_schema(
        tags=TAGS,
        parameters=[VERSION, OpenApiParameter("since", int, description="Left out: the version before."), *PAGING],
        responses=GoldChanges,
    )
    def get(self, request: Request, set_id: int) -> Response:
        """How a version differs from an earlier one."""
        newer = self.asked_version(set_id)
        older = version_of(newer.gold_set, self.query.since or max(newer.number - 1, 1))
        rows = self.paginate_queryset(labels.changed_between(older, newer)) or []
        return self.get_paginated_response([each.model_dump() for each in labels.changes_for(self.actor, older, rows)])


class NewGoldDispute(Body):
    case: Text
    reason: Reason


class GoldDispute(BaseModel):
    id: int
    case: str
    reason: str = Field(description="Empty while you may still rate the case, or if it may not be exported.")
    raised_at: datetime
    outcome: Literal["upheld", "corrected", "removed", "lapsed"] | None


class GoldDisputes(Linked):
    results: list[GoldDispute]


def _dispute(row: Dispute, reason: str) -> dict[str, Any]:
    return {
        "id": row.pk,
        "case": row.case.external_id,
        "reason": reason,
        "raised_at": row.raised_at,
        "outcome": row.outcome or None,
    }


class Disputes(WorkspaceView):
    @extend_schema(tags=TAGS, parameters=PAGING, responses=GoldDisputes)
    def get(self, request: Request) -> Response:
        """Disputed gold labels, newest first."""
        rows = self.paginate_queryset(disputes.visible_disputes(self.workspace)) or []
        return self.get_paginated_response(
            [_dispute(*each) for each in disputes.with_reasons(self.actor, self.workspace, rows)]
        )

    @extend_schema(tags=TAGS, request=NewGoldDispute, responses={201: GoldDispute})
    def post(self, request: Request) -> Response:
        """Send a gold case to people again. Open to every member of the workspace."""
        body = parse(request, NewGoldDispute)
        raised = disputes.dispute(actor=self.actor, case=find_case(self.workspace, body.case), reason=body.reason)
        return Response(_dispute(raised, body.reason), status=201)
