from datetime import date, datetime
from typing import Any, Literal

from django.db.models import F, Q
from pydantic import BaseModel, Field
from rest_framework.generics import get_object_or_404

from calibration.governance.models import Recall, RecalledCase
from calibration.governance.recalls import Dimension, recall, recalls_of, rule_on_recall
from judgegov.base.api.pagination import Page
from judgegov.base.api.parsing import JudgeName, Statement
from judgegov.base.api.signature import Created
from judgegov.base.api.views import WorkspaceView
from judgegov.base.audit.actions import seal
from judgegov.base.errors import Conflict, Refused
from review.judges.queries import find_judge
from review.labels.blindness import masked, masked_among
from review.routing.models import Change

CURSOR = r"^[0-9]{1,18}-[0-9]{1,18}$"


class NewRecall(BaseModel):
    judge: JudgeName
    reason: Statement
    since: date | None = None
    until: date | None = None
    slice: dict[Dimension, str] = {}
    rescorer: JudgeName | None = Field(None, description="The judge that scores them again. Null sends them to people.")


class NewRuling(BaseModel):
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
    after: str = Field("0-0", pattern=CURSOR, description="The cursor of the last answer.")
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


def _recall(found: Any) -> RecallRecord:
    names = {"judge": found.judge.name, "rescorer": found.rescorer.name if found.rescorer else None}
    rulings = [
        vars(each)
        | {"rescorer": each.rescorer and each.rescorer.name, "by": each.created_by and each.created_by.username}
        for each in found.rulings.select_related("rescorer", "created_by").order_by("id")
    ]
    more = {"automatic": found.is_automatic, "rulings": rulings}
    return RecallRecord.model_validate(vars(found) | names | more)


def _recalled(row: RecalledCase) -> RecalledCaseRecord:
    now = row.case.routing.decision
    return RecalledCaseRecord(
        case=row.case.external_id,
        before=row.before.outcome,
        rescored=row.rescored or None,
        outcome=now.outcome if now else None,
    )


class Recalls(WorkspaceView):
    def get(self) -> Page[RecallRecord]:
        """List recalls."""
        return self.page(recalls_of(self.workspace), _recall)

    def post(self, body: NewRecall) -> Created[RecallRecord]:
        """Withdraw a judge's decisions in a period and slice. Their cases are pending when this answers."""
        made = recall(
            actor=self.actor,
            judge=find_judge(self.workspace, body.judge),
            reason=body.reason,
            since=body.since,
            until=body.until,
            slice_={str(dimension): value for dimension, value in body.slice.items()},
            rescorer=None if body.rescorer is None else find_judge(self.workspace, body.rescorer),
        )
        return _recall(recalls_of(self.workspace).get(pk=made.pk))


class OneRecall(WorkspaceView):
    def get(self, id: int) -> RecallRecord:
        """One recall, and how it stands."""
        return _recall(get_object_or_404(recalls_of(self.workspace), pk=id))


class RecallRulings(WorkspaceView):
    def post(self, id: int, body: NewRuling) -> Created[RecallRecord]:
        """Have another judge score the cases that nobody has rated, or let the recalled decisions on them stand."""
        made = get_object_or_404(Recall, workspace=self.workspace, pk=id)
        if body.let_stand == (body.rescorer is not None):
            raise Refused("Give either a rescorer or let_stand.", field="rescorer")
        rescorer = None if body.rescorer is None else find_judge(self.workspace, body.rescorer)
        rule_on_recall(actor=self.actor, made=made, reason=body.reason, rescorer=rescorer)
        return _recall(recalls_of(self.workspace).get(pk=id))


class RecalledCases(WorkspaceView):
    def get(self, id: int) -> Page[RecalledCaseRecord]:
        """The cases whose decisions a recall withdrew."""
        found = get_object_or_404(Recall, workspace=self.workspace, pk=id)
        visible = found.cases.exclude(masked(self.actor, self.workspace, "case"))
        return self.page(visible.select_related("before", "case__routing__decision"), _recalled)


class Feed(WorkspaceView):
    def get(self, query: FeedQuery) -> DecisionChanges:
        """Decisions that were withdrawn, corrected or made again, oldest first. The cursor never skips one."""
        seq, last_id = map(int, query.after.split("-"))
        # Row ids commit out of order; places in the audit chain are handed out only after the commit.
        seal()
        changes = Change.objects.filter(workspace=self.workspace, case__routing__is_traffic=True)
        changes = changes.annotate(seq=F("event__link__seq"))
        if last_id and not changes.filter(seq=seq, id=last_id).exists():  # Going on from there would skip changes.
            raise Conflict(
                "This cursor is another workspace's, or a backup was restored since it was given out. "
                "Start again without `after`, and compare your decisions with `cases/`.",
                field="after",
            )
        later = changes.filter(Q(seq__gt=seq) | Q(seq=seq, id__gt=last_id)).order_by("seq", "id")
        found = list(later.select_related("case", "before", "after")[: query.limit + 1])
        shown = found[: query.limit]
        hidden = masked_among(self.actor, self.workspace, (change.case_id for change in shown))
        return DecisionChanges(
            changes=[_change(change, hide=change.case_id in hidden) for change in shown],
            cursor=f"{shown[-1].seq}-{shown[-1].pk}" if shown else query.after,
            more=len(found) > len(shown),
        )


def _change(change: Change, *, hide: bool) -> Any:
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
