from datetime import date, datetime
from typing import Any, Literal

from django.db.models import F, Q
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import BaseModel, Field
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response

from calibration.governance.models import Recall, RecalledCase
from calibration.governance.recalls import Dimension, recall, recalls_of, rule_on_recall
from judgegov.base.api.parsing import Body, JudgeName, Statement, parse
from judgegov.base.api.views import ListView, WorkspaceView
from judgegov.base.audit.actions import seal
from judgegov.base.errors import Conflict, Refused
from review.judges.queries import find_judge
from review.labels.blindness import masked, masked_among
from review.routing.models import Change

CURSOR = r"^[0-9]{1,18}-[0-9]{1,18}$"


class NewRecall(Body):
    judge: JudgeName
    reason: Statement
    since: date | None = None
    until: date | None = None
    slice: dict[Dimension, str] = {}
    rescorer: JudgeName | None = Field(None, description="The judge that scores them again. Null sends them to people.")


class NewRuling(Body):
    reason: Statement
    rescorer: JudgeName | None = Field(None, description="The judge that scores them again.")
    let_stand: bool = Field(False, description="The recalled decisions stand again, unchecked.")


class RulingRecord(BaseModel):
    rescorer: str | None = Field(description="Null where the decisions were allowed to stand.")
    reason: str
    cases: int
    by: str | None
    created_at: datetime


class RecallRecord(BaseModel):
    id: int
    judge: str
    rescorer: str | None
    reason: str
    since: date | None
    until: date | None
    slice: dict[str, str]
    created_at: datetime
    total: int
    pending: int
    upheld: int
    flipped: int
    let_stand: int
    automatic: bool = Field(description="judgegov began it, because audits show the slice failing.")
    rulings: list[RulingRecord]


class RecalledCaseRecord(BaseModel):
    case: str
    before: str
    rescored: str | None
    outcome: str | None = Field(description="Null while it is pending.")


class FeedQuery(BaseModel):
    after: str = Field("0-0", pattern=CURSOR)
    limit: int = Field(100, ge=1, le=1000)


class DecisionChange(BaseModel):
    case: str
    status: Literal["pending", "decided"]
    before: str | None
    outcome: str | None = Field(description="This and `before` are also null where the case is masked for you.")
    decided_by: Literal["judge", "people"] | None
    cause: str
    at: datetime


class DecisionChanges(BaseModel):
    changes: list[DecisionChange]
    cursor: str = Field(description="Keep it, and send it as `after` next time.")
    more: bool


def _recall(found: Any) -> dict[str, Any]:
    names = {"judge": found.judge.name, "rescorer": found.rescorer.name if found.rescorer else None}
    rulings = [
        vars(each)
        | {"rescorer": each.rescorer and each.rescorer.name, "by": each.created_by and each.created_by.username}
        for each in found.rulings.select_related("rescorer", "created_by").order_by("id")
    ]
    more = {"automatic": found.is_automatic, "rulings": rulings}
    return RecallRecord.model_validate(vars(found) | names | more).model_dump()


def _recalled(row: RecalledCase) -> dict[str, Any]:
    now = row.case.routing.decision
    return RecalledCaseRecord(
        case=row.case.external_id,
        before=row.before.outcome,
        rescored=row.rescored or None,
        outcome=now.outcome if now else None,
    ).model_dump()


class Recalls(ListView):
    queryset = Recall.objects.none()

    @extend_schema(responses=RecallRecord)
    def get(self, request: Request) -> Response:
        return self.page(recalls_of(self.workspace), _recall)

    @extend_schema(request=NewRecall, responses={201: RecallRecord})
    def post(self, request: Request) -> Response:
        """Withdraw a judge's decisions in a period and slice. Their cases are pending when this answers."""
        body = parse(request, NewRecall)
        made = recall(
            actor=self.actor,
            judge=find_judge(self.workspace, body.judge),
            reason=body.reason,
            since=body.since,
            until=body.until,
            slice_={str(dimension): value for dimension, value in body.slice.items()},
            rescorer=None if body.rescorer is None else find_judge(self.workspace, body.rescorer),
        )
        return Response(_recall(recalls_of(self.workspace).get(pk=made.pk)), status=201)


class OneRecall(WorkspaceView):
    @extend_schema(responses=RecallRecord)
    def get(self, request: Request, id: int) -> Response:
        return Response(_recall(get_object_or_404(recalls_of(self.workspace), pk=id)))


class RecallRulings(WorkspaceView):
    @extend_schema(request=NewRuling, responses={201: RecallRecord})
    def post(self, request: Request, id: int) -> Response:
        """Have another judge score the cases that nobody has rated, or let the recalled decisions on them stand."""
        body, made = parse(request, NewRuling), get_object_or_404(Recall, workspace=self.workspace, pk=id)
        if body.let_stand == (body.rescorer is not None):
            raise Refused("Give either a rescorer or let_stand.", field="rescorer")
        rescorer = None if body.rescorer is None else find_judge(self.workspace, body.rescorer)
        rule_on_recall(actor=self.actor, made=made, reason=body.reason, rescorer=rescorer)
        return Response(_recall(recalls_of(self.workspace).get(pk=id)), status=201)


class RecalledCases(ListView):
    queryset = RecalledCase.objects.none()

    @extend_schema(responses=RecalledCaseRecord)
    def get(self, request: Request, id: int) -> Response:
        found = get_object_or_404(Recall, workspace=self.workspace, pk=id)
        visible = found.cases.exclude(masked(self.actor, self.workspace, "case"))
        return self.page(visible.select_related("before", "case__routing__decision"), _recalled)


class Feed(WorkspaceView):
    @extend_schema(
        responses=DecisionChanges,
        parameters=[
            OpenApiParameter("after", pattern=CURSOR, description="The cursor of the last answer."),
            OpenApiParameter("limit", {"type": "integer", "minimum": 1, "maximum": 1000}),
        ],
    )
    def get(self, request: Request) -> Response:
        """Decisions that were withdrawn, corrected or made again, oldest first. The cursor never skips one."""
        asked = FeedQuery.model_validate(request.query_params.dict())
        seq, last_id = map(int, asked.after.split("-"))
        # Row ids commit out of order; places in the audit chain are handed out only after the commit.
        seal()
        changes = Change.objects.filter(workspace=self.workspace).annotate(seq=F("event__link__seq"))
        if last_id and not changes.filter(seq=seq, id=last_id).exists():  # Going on from there would skip changes.
            raise Conflict(
                "This cursor is another workspace's, or a backup was restored since it was given out. "
                "Start again without `after`, and compare your decisions with `cases/`.",
                field="after",
            )
        later = changes.filter(Q(seq__gt=seq) | Q(seq=seq, id__gt=last_id)).order_by("seq", "id")
        found = list(later.select_related("case", "before", "after")[: asked.limit + 1])
        shown = found[: asked.limit]
        hidden = masked_among(self.actor, self.workspace, (change.case_id for change in shown))
        return Response(
            {
                "changes": [_change(change, hide=change.case_id in hidden) for change in shown],
                "cursor": f"{shown[-1].seq}-{shown[-1].pk}" if shown else asked.after,
                "more": len(found) > len(shown),
            }
        )


def _change(change: Change, *, hide: bool) -> dict[str, Any]:
    before, after = (None, None) if hide else (change.before, change.after)
    return {
        "case": change.case.external_id,
        "status": "decided" if after else "pending",
        "before": before.outcome if before else None,
        "outcome": after.outcome if after else None,
        "decided_by": after.decided_by if after else None,
        "cause": "masked" if hide else change.cause,
        "at": change.created_at,
    }
