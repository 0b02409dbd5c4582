"""Make a criterion and a judge of a kind, ask people about it, and calibrate the judge on their answers."""

from itertools import count
from typing import Annotated, Literal

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet, TextField
from django.db.models.functions import MD5, Cast
from django.utils import timezone
from django.utils.text import slugify
from pydantic import BaseModel, ConfigDict, Field

from calibration.gold.admission import Admission, admit_cases, ensure_set
from calibration.gold.models import GoldSet
from calibration.kinds.examples import take_examples
from calibration.kinds.queries import answered, answers, criterion_of, gold_name, held_back
from calibration.runs.actions import request_calibration
from calibration.runs.models import CalibrationRequest
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.db import Lock, any_of, lock
from judgegov.base.errors import Conflict, Refused
from review.authority.state import Authority
from review.calls.actions import create_judge
from review.calls.definitions import CallLimits, JudgeDefinition, Line, Url
from review.calls.queries import limits_of
from review.cases.models import Case, Purpose, has_right
from review.criteria.actions import add_criteria
from review.criteria.queries import current_criteria
from review.criteria.table import Criterion, Text
from review.judges.models import Judge
from review.judges.queries import find_judge
from review.labels.models import Rating, Review, Seat
from review.notes.models import FailureKind
from review.notes.queries import find_kind
from review.notes.reading import leave_out_of_shares
from review.privacy.clearing import clear
from review.privacy.policy import refuse_personal_data
from review.privacy.release import PERSONAL_DATA
from review.rating.in_order import claim_first, open_to
from review.teams.actions import follow_criteria

SCORING = "Score 0 if the case shows this failure, and 1 if it does not. Other faults don't count here."
INSTRUCTIONS = (
    "You check one case for a single kind of failure, which the criterion describes. Fail the case if it shows that"
    " failure. Otherwise pass it, whatever else is wrong with it."
)
ENDPOINT = {"provider", "base_url", "model", "key_variable"}


class KindJudgeRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    description: Annotated[Text, Field(max_length=5000)] = Field(
        "", title="What counts as this failure", description="People and the judge read this. Left out: its name."
    )
    like: Line = Field("", title="Call the same model as", description="A called judge. Left out: the model below.")
    provider: Literal["openai", "anthropic"] = "openai"
    base_url: Url = Field("", title="Base URL", description="Such as http://localhost:11434/v1")
    model: Line = ""
    key_variable: Line = Field("", description="The name of the environment variable that holds the key.")
    critical: bool | None = Field(
        None, description="This failure fails the case. Left out: true, unless a team of judges is live."
    )


@transaction.atomic
def make_judge(*, actor: Actor, kind: FailureKind, request: KindJudgeRequest) -> Judge:
    """Publish a yes-or-no criterion with examples from the kind's cases, and add a judge for it in shadow."""
    workspace = kind.workspace
    require(actor, Ability.MANAGE, workspace)
    if workspace.is_pairwise:
        raise Refused("A pair has one judge, for its winner, so a kind can't have its own.")
    refuse_personal_data(workspace, request.description, "description")
    examples, example_cases = take_examples(actor, kind)
    lock(Lock.CONFIGURATION, workspace.pk)
    if (kind := find_kind(workspace, kind.pk)).judge:
        raise Conflict(f"“{kind}” has a judge already.")
    criterion = Criterion(
        key=_free_key(kind),
        label=kind.name,
        description=f"{request.description or kind.name}\n\n{SCORING}",
        scale=(0, 1),
        pass_mark=1,
        # A new critical criterion would take a live team's authority away.
        critical=not Authority(workspace).members if request.critical is None else request.critical,
        examples=examples,
    )
    add_criteria(actor=actor, workspace=workspace, criteria=[criterion])
    definition, limits = _calling(kind, request, criterion.key)
    kind.judge = create_judge(
        actor=actor,
        workspace=workspace,
        definition=definition,
        limits=limits,
        assigned={"criterion": criterion.key},
        shaped_by={*example_cases, *kind.notes.values_list("case_id", flat=True)},
    )
    kind.save(update_fields=["judge"])
    follow_criteria(actor, workspace)
    record(actor, "kind.judged", workspace, kind, judge=kind.judge.pk)
    return kind.judge


def _free_key(kind: FailureKind) -> str:
    """It names the criterion, the judge and the gold set."""
    workspace, stem = kind.workspace, slugify(kind.name)[:50].strip("-_") or "kind"
    taken = {*current_criteria(workspace).table.by_key, *workspace.judges.values_list("name", flat=True)}
    taken.update(workspace.gold_sets.values_list("name", flat=True))
    return next(key for number in count(1) if (key := stem if number == 1 else f"{stem}-{number}") not in taken)


def _calling(kind: FailureKind, request: KindJudgeRequest, name: str) -> tuple[JudgeDefinition, CallLimits]:
    if not request.like:
        return JudgeDefinition(name=name, prompt=INSTRUCTIONS, **request.model_dump(include=ENDPOINT)), CallLimits()
    if request.base_url or request.model or request.key_variable:
        raise Refused("Choose a judge whose model to call, or give a model, not both.", field="like")
    if (other := find_judge(kind.workspace, request.like)).kind != Judge.CALLED:
        raise Refused(f"{other.name} is not a judge that judgegov calls.", field="like")
    own = {"name": name, "prompt": INSTRUCTIONS, "criteria_version": None}
    return JudgeDefinition.of(other).model_copy(update=own), CallLimits.model_validate(limits_of(other))


def to_be_asked(actor: Actor, kind: FailureKind) -> QuerySet[Case]:
    """Unread cases first, in random order. One that was read is asked about too, since a missing note is not a no."""
    workspace, key = kind.workspace, criterion_of(kind).key
    assert kind.judge
    cases = Case.objects.filter(has_right(Purpose.GOLD, timezone.now()), origin__in=["traffic", "gold"])
    started_without = Rating.objects.real().filter(
        review__case=OuterRef("pk"),
        review__state=Review.State.OPEN,
        review__criteria__number__lt=kind.judge.criteria.number,
    )
    cases = open_to(actor, workspace, cases).exclude(any_of("id", kind.judge.shaped_by))
    cases = cases.filter(~Exists(answered(workspace, key).filter(case=OuterRef("pk"))), ~Exists(started_without))
    # A case under review counts as unread, or the second rater would reach it last.
    finished = Exists(Review.objects.fully_rated().filter(case=OuterRef("pk")))
    return cases.order_by(finished, "routing__draw", MD5(Cast("pk", TextField())))


@transaction.atomic
def claim_next_to_ask(*, actor: Actor, kind: FailureKind) -> Seat | None:
    if seat := claim_first(actor, kind.workspace, to_be_asked(actor, kind), "kind.case_drawn"):
        leave_out_of_shares(kind.workspace, seat)
    return seat


def redact_answered(*, actor: Actor, kind: FailureKind) -> int:
    """Accept the redacted copy of each answered case that the scan holds back. Returns how many those are."""
    require(actor, Ability.ADMINISTER, kind.workspace)
    case_ids = [case_id for case_id, (cause, _) in held_back(kind, answers(kind)).items() if cause == PERSONAL_DATA]
    for case in Case.objects.filter(any_of("id", case_ids)).select_related("workspace"):
        clear(actor=actor, case=case, redact_findings=True)
    return len(case_ids)


def calibrate_on_answers(*, actor: Actor, kind: FailureKind) -> tuple[CalibrationRequest, Admission]:
    """Freeze the answers as a stress set, since the kind's own cases are missing from it, and calibrate the judge.

    It grants nothing: the person chose when to stop answering.
    """
    workspace = kind.workspace
    require(actor, Ability.MANAGE, workspace)
    if not (case_ids := list(answers(kind))):
        raise Refused("Answer yes or no on some cases first. A case without a note is not a no.")
    gold_set = ensure_set(actor=actor, workspace=workspace, name=gold_name(kind), purpose=GoldSet.Purpose.STRESS)
    admission = admit_cases(actor=actor, gold_set=gold_set, case_ids=case_ids)
    if admission.version is None:
        raise Refused(" ".join(["No answered case may be used yet.", *admission.advice()]))
    assert kind.judge
    return request_calibration(actor=actor, judge=kind.judge, version=admission.version, may_grant=False), admission
