"""Cases through the API: send them, list them, read one, and follow changes."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Annotated, Any, Literal

from django.db.models import F, QuerySet
from django.shortcuts import get_object_or_404
from django_filters.utils import translate_validation
from pydantic import BaseModel, ConfigDict, Field, RootModel, create_model

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Actor
from judgegov.base.api.pagination import Page
from judgegov.base.api.views import WorkspaceView
from judgegov.base.batching import together
from judgegov.base.composed import composed_once
from judgegov.base.db import any_of
from judgegov.base.errors import Refused
from review.browse.filters import CaseFilter, with_decisions
from review.browse.kept import kept_decisions
from review.browse.outcomes import CriterionOutcome, outcomes_of
from review.browse.trail import may_see_trail, trail_of
from review.cases.models import Case, Purpose
from review.cases.parsing import RawRow
from review.cases.records import CaseRecord, Claim, Quote
from review.imports.actions import import_records
from review.imports.options import ImportOptions, Live
from review.labels.blindness import masked_among
from review.labels.models import Recusal
from review.labels.reasons import Reason
from review.labels.seats import recuse
from review.privacy.release import release
from review.routing.lowering import lower_open_reviews
from review.routing.queries import status
from review.routing.rerouting import reopen, route_again
from review.routing.widening import ask_for_wider_sample

Outcome = Literal["pass", "fail", "a", "b", "tie"]
MAX_RECORDS, SMALL_POST = 10_000, 10
SendOptions: Any = create_model(  # type: ignore[call-overload]
    "SendOptions",
    **{
        name: (field.annotation, field)
        for name, field in ImportOptions.model_fields.items()
        if name in ("skip_labels", "rights", "basis", "public")
    },
)


# How the API shows cases.


class CaseStatus(BaseModel):
    id: str
    status: Literal["pending", "decided"]
    outcome: Outcome | None
    decided_by: Literal["judge", "people"] | None
    reasons: list[Reason]
    decided_at: datetime | None
    masked: bool = Field(description="You may rate this case, so it shows as pending until you reveal it.")


_STATUS = {
    "id": "id",
    "external_id": "external_id",
    "outcome": "routing__decision__outcome",
    "grant": "routing__decision__grant",
    "decided_at": "routing__decision__created_at",
    "reasons": "routing__reasons",
    "origin": "origin",
}


def status_rows(cases: QuerySet[Any]) -> Any:
    """Plain rows, since a reply may hold thousands. `cases` comes from `with_decisions`."""
    joined = {name: F(path) for name, path in _STATUS.items() if name != path}
    return cases.values("id", "external_id", "origin", "is_masked", **joined)


def posted_rows(actor: Actor, workspace: Workspace, case_ids: Sequence[int]) -> Iterator[dict[str, Any]]:
    """The same for cases that were just posted."""
    hidden = masked_among(actor, workspace, case_ids)
    for values in _posted(case_ids):
        row = dict(zip(_STATUS, values, strict=True))
        yield row | {"is_masked": row["id"] in hidden}


@composed_once
def _posted(case_ids: Sequence[int]) -> QuerySet[Any]:
    return Case.objects.filter(any_of("id", case_ids), sealed=False).values_list(*_STATUS.values())


def statuses(actor: Actor, workspace: Workspace, rows: Iterable[dict[str, Any]]) -> dict[int, dict[str, Any]]:
    """A `CaseStatus` for each case."""
    rows = list(rows)
    kept = kept_decisions(actor, workspace, (row["id"] for row in rows if row["origin"] == Case.Origin.SUITE))
    return {row["id"]: status_json(row | kept.get(row["id"], {})) for row in rows}


def status_json(row: dict[str, Any]) -> dict[str, Any]:
    """A `CaseStatus`."""
    decided = bool(row["outcome"]) and not row["is_masked"]
    return {
        "id": row["external_id"],
        "status": "decided" if decided else "pending",
        "outcome": row["outcome"] if decided else None,
        "decided_by": ("judge" if row["grant"] else "people") if decided else None,
        "reasons": [] if row["is_masked"] else row["reasons"] or [],
        "decided_at": row["decided_at"] if decided else None,
        "masked": row["is_masked"],
    }


NOT_HERE_YET: dict[str, Any] = {"outcome": None, "is_masked": False, "reasons": None}


class CasesAccepted(BaseModel):
    cases: list[CaseStatus]
    notes: list[str] = Field([], description="Only when something needs saying, such as a case past its retention.")


class WorkspaceStatus(BaseModel):
    cases: int
    decided_by_judge: int
    decided_by_people: int
    pending: int
    reasons: dict[str, int] = Field(description="Cases ever escalated for each reason.")
    auto_pass: Literal["provisional", "active", "suspended", "none"]


class _Row(BaseModel):
    model_config = ConfigDict(from_attributes=True, coerce_numbers_to_str=True)


class TrailText(_Row):
    input: Any
    context: Any
    answer_a: Any = Field(description="The answer, or answer A.")
    answer_b: Any
    reference: Any
    tools: Any
    is_conversation: bool = Field(description="It came as `messages`, which are `input` and then `answer_a`.")
    metadata: dict[str, Any]


class TrailWords(_Row):
    reason: str
    evidence: list[Quote]
    claims: list[Claim]


class _TrailOpinion(_Row):
    verdict: Outcome | None
    scores_a: dict[str, float] | None
    scores_b: dict[str, float] | None
    criteria: list[str]
    text: TrailWords | None
    created_at: datetime


class TrailJudge(_Row):
    name: str


class TrailJudgment(_TrailOpinion):
    id: int
    judge: TrailJudge
    order: str
    repeat: int
    failure: str
    score: float | None = Field(description="On the judge's own scale.")
    category: str = Field(description="A score that is a word.")
    confidence: float | None
    served_model: str


class TrailRating(_TrailOpinion):
    id: int
    rater_name: str
    is_adjudication: bool
    amends_id: int | None
    swapped: bool = Field(description="Its author saw B first, so “A” in their reason means answer B.")


class TrailResolution(_Row):
    id: int
    kind: str
    verdict: Outcome | None


class TrailReview(_Row):
    kind: str
    state: str
    deadline: datetime | None
    ratings: list[TrailRating] = Field(validation_alias="answers")
    resolution: TrailResolution | None


class TrailDecision(_Row):
    id: int
    outcome: Outcome
    decided_by: str
    resolution_id: int | None
    judgment_id: int | None
    grant_id: int | None
    created_at: datetime


class OneCase(CaseStatus):
    criteria: dict[str, CriterionOutcome] = Field({}, description="By key, where a judge or a person spoke of them.")


class CaseTrail(OneCase):
    text: TrailText | None = Field(description="Null when it is withheld.")
    withheld: str | None = Field(description="Why no text is given: it lacks the export right, is uncleared or gone.")
    risk: float | None = Field(None, description="A risk rule's estimate of the chance that the verdict is wrong.")
    risk_causes: list[str] = []
    judgments: list[TrailJudgment] = []
    reviews: list[TrailReview] = []
    decisions: list[TrailDecision] = Field([], description="Every decision ever made, oldest first.")


class Records(RootModel[list[CaseRecord]]):
    pass


class Count(BaseModel):
    count: int


class WiderSample(BaseModel):
    probability: float = Field(gt=0, le=1)


class CaseView(WorkspaceView):
    def cases(self) -> Any:
        return with_decisions(Case.objects.filter(workspace=self.workspace), self.actor, self.workspace)

    def case(self, id: str) -> Any:
        return get_object_or_404(self.cases(), external_id=id)

    def status_of(self, id: str) -> CaseStatus:
        row = get_object_or_404(status_rows(self.cases()), external_id=id)
        return CaseStatus(**statuses(self.actor, self.workspace, [row])[row["id"]])


class CasesView(CaseView):
    filterset_class = CaseFilter

    def get(self) -> Annotated[Page[Any], CaseStatus]:
        """Cases and their decisions, newest first.

        While the search for `q` has yet to reach some cases, the header `Unsearched-Cases` says how many.
        """
        asked = CaseFilter(self.request.query_params)
        if not asked.is_valid():
            raise translate_validation(asked.errors)
        if behind := asked.unsearched(self.workspace):
            self.headers["Unsearched-Cases"] = str(behind)
        rows = self.paginate(status_rows(asked.cases(self.actor, self.workspace)))
        return self.linked(statuses(self.actor, self.workspace, rows).values())

    def post(self, body: Annotated[Any, Records], query: SendOptions) -> Annotated[Any, CasesAccepted]:
        """Store and route up to 10,000 records, all or none. Sending a record again changes nothing.

        A record with only `id` and any of `judgments`, `labels` and `metadata` adds them to that case, or waits two
        hours for it. A case without a recorded judge's verdict waits for one, 10 minutes by default.
        """
        records = body
        if not isinstance(records, list) or len(records) > MAX_RECORDS:
            raise Refused(f"The body must be a JSON array of at most {MAX_RECORDS:,} records.")
        if not query.model_fields_set and _may_share_an_import(records):
            found = together((self.workspace.pk, self.actor.user_id), records, self._take_several)
            if found and (ids := dict.fromkeys(record["id"] for record in records)).keys() <= found.keys():
                return {"cases": [found[name] for name in ids]}
        return self._take(records, ImportOptions(**dict(query)))

    def _take(self, records: list[Any], options: ImportOptions) -> dict[str, Any]:
        rows = (RawRow(f"record {number}", record) for number, record in enumerate(records, 1))
        outcome = import_records(rows, actor=self.actor, workspace=self.workspace, options=options, live=Live())
        case_ids = outcome.case_ids
        found = statuses(self.actor, self.workspace, posted_rows(self.actor, self.workspace, case_ids))
        cases = [found[case_id] for case_id in dict.fromkeys(case_ids) if case_id in found]
        cases += [status_json(NOT_HERE_YET | {"external_id": name}) for name in outcome.early_ids]
        return {"cases": cases} | ({"notes": outcome.notes} if outcome.notes else {})

    def _take_several(self, posts: list[list[Any]]) -> dict[str, Any]:
        """Statuses by id. After a refusal or a note there are none, so that each post runs alone and hears its own."""
        try:
            answer = self._take([record for post in posts for record in post], ImportOptions())
        except Refused:
            return {}
        return {} if "notes" in answer else {case["id"]: case for case in answer["cases"]}


def _may_share_an_import(records: list[Any]) -> bool:
    """An import costs about the same for one case as for twenty. The note on expiry would not come a second time."""
    return 0 < len(records) <= SMALL_POST and all(
        isinstance(each, dict) and isinstance(each.get("id"), str) and not {"created_at", "retain_until"} & each.keys()
        for each in records
    )


class OneCaseView(CaseView):
    def get(self, id: str) -> OneCase:
        """A case's decision, and each criterion's outcome. Treat anything but `decided` as not approved."""
        criteria = outcomes_of(case) if may_see_trail(self.actor, case := self.case(id)) else {}
        return OneCase(**dict(self.status_of(id)), criteria=criteria)


# A case's id may hold slashes, so the routes that act on one case put it last.
class Trails(CaseView):
    def get(self, id: str) -> Annotated[Any, CaseTrail]:
        """A case's judgments, ratings and decisions. Text leaves only as an export would let it."""
        case = self.case(id)
        trail = vars(trail_of(case)) if may_see_trail(self.actor, case) else {}
        released = release(self.workspace, [case.pk], Purpose.EXPORT)[case.pk]
        about: dict[str, Any] = {
            "text": released.whole(case.pk, released.text) if released.allowed else None,
            "withheld": released.cause or None,
        }
        about["criteria"] = outcomes_of(case) if trail else {}
        if routing := trail.get("routing"):
            about |= {"risk": routing.risk, "risk_causes": routing.risk_causes}
        shown = CaseTrail.model_validate(trail | dict(self.status_of(id)) | about).model_dump(mode="json")
        for opinion in [*shown["judgments"], *(rating for review in shown["reviews"] for rating in review["ratings"])]:
            opinion["text"] = released.redact(opinion["text"]) if released.allowed else None
        return shown


class Reveal(CaseView):
    def post(self, id: str) -> CaseStatus:
        """Unmask a case for yourself. This is recorded, and you give up your seat on it."""
        recuse(actor=self.actor, case=self.case(id), kind=Recusal.Kind.REVEAL)
        return self.status_of(id)


class Reopen(CaseView):
    def post(self, id: str) -> CaseStatus:
        """Review again a case that ended in no consensus or as unratable."""
        reopen(actor=self.actor, case=self.case(id))
        return self.status_of(id)


class WorkspaceStatusView(WorkspaceView):
    def get(self) -> WorkspaceStatus:
        """How much traffic is decided, by whom, and whether the judge may decide alone."""
        return WorkspaceStatus(**status(self.workspace))


class RouteAgain(WorkspaceView):
    def post(self) -> Count:
        """Route again the unrated reviews that only an outage caused. Counts those that the judge decided."""
        return Count(count=route_again(actor=self.actor, workspace=self.workspace))


class FewerRaters(WorkspaceView):
    def post(self) -> Count:
        """Bring open reviews down to the routing policy's number of raters."""
        return Count(count=lower_open_reviews(actor=self.actor, workspace=self.workspace))


class WidenSample(WorkspaceView):
    def post(self, body: WiderSample) -> Count:
        """Raise the audit probability of the cases routed so far. Counts the newly drawn ones."""
        return Count(
            count=ask_for_wider_sample(actor=self.actor, workspace=self.workspace, probability=body.probability)
        )
