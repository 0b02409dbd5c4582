"""Act on the cases that a filter matches. The cases are fixed at the start, and a job works through them in sets."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Literal, NamedTuple

from django.db import transaction
from django.db.models import Exists, F, OuterRef
from django.utils import timezone
from pydantic import BaseModel, Field, StringConstraints

from calibration.gold.admission import admit_cases, ensure_set
from calibration.gold.models import GoldSet
from calibration.gold.queries import require_unsealed
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.audit.digests import from_ranges, to_ranges
from judgegov.base.db import any_of
from judgegov.base.errors import Conflict, Refused
from judgegov.base.jobs.actions import start_job
from judgegov.base.jobs.tasks import Work
from review.browse.filters import CaseFilter
from review.browse.models import BulkAction, Tag
from review.cases.metadata import ANY, NONE
from review.cases.models import Case, readable
from review.cases.queries import lock_cases
from review.cases.suites.models import MAX_INPUTS
from review.labels.models import Review
from review.routing.actions import BATCH
from review.routing.asking import put_to_people
from review.routing.filters import Cases, Conditions
from review.routing.queries import require_other_raters
from review.suites.actions import TOO_MANY, add_cases, may_add

ONE_LINE = r"^[^\x00-\x1f]*$"


class Selection(BaseModel):
    filter: Conditions


class BulkRequest(Selection):
    action: Literal["review", "tag", "untag", "gold", "suite"]
    name: Annotated[str, StringConstraints(strip_whitespace=True, max_length=100, pattern=ONE_LINE)] = Field(
        "", description="Of the tag, the stress set or the suite. A set or a suite is made if it is new."
    )


def selected(actor: Actor, workspace: Workspace, conditions: Mapping[str, str]) -> Cases:
    """Every case that matches, or a refusal."""
    asked = CaseFilter.checked(conditions, workspace)
    if behind := asked.unsearched(workspace):
        raise Conflict(f"The search has yet to reach {behind:,} cases. Try again when it has.")
    return asked.matching(actor, workspace)


@transaction.atomic
def start_action(*, actor: Actor, workspace: Workspace, request: BulkRequest) -> BulkAction:
    require(actor, Ability.MANAGE, workspace)
    if not (case_ids := list(selected(actor, workspace, request.filter).values_list("id", flat=True))):
        raise Refused("No case that you may see matches.")
    name = _checked_name(actor, workspace, request, len(case_ids))
    job = start_job(actor, workspace, "bulk_action", ACTIONS[request.action].title, total=len(case_ids))
    record(actor, "cases.action_started", workspace, job, what=request.action, cases=len(case_ids))
    return BulkAction.objects.create(job=job, action=request.action, name=name, cases=to_ranges(case_ids))


def _checked_name(actor: Actor, workspace: Workspace, request: BulkRequest, count: int) -> str:
    """What can be refused is refused before the job starts."""
    name = request.name
    match request.action:
        case "review":
            require_other_raters(actor, workspace)
            return ""
        case "gold":
            if GoldSet.objects.filter(workspace=workspace, name=name, purpose=GoldSet.Purpose.REPRESENTATIVE).exists():
                raise Refused("Chosen cases would bias a representative set. Name a stress set.", field="name")
            require_unsealed(ensure_set(actor=actor, workspace=workspace, name=name, purpose=GoldSet.Purpose.STRESS))
        case "suite":
            if count > MAX_INPUTS:
                raise Refused(f"{TOO_MANY} Choose fewer cases.")
            return may_add(actor, workspace, name)
        case _ if name in ("", NONE, ANY):
            raise Refused("Give the tag a name other than - and *.", field="name")
    return name


def _send_to_people(actor: Actor, workspace: Workspace, case_ids: Sequence[int], name: str) -> int:
    """The judge's decision stands until people say otherwise. The sender has seen it, and so gets no seat."""
    asked = Review.objects.real().filter(case=OuterRef("pk")).exclude(state=Review.State.CANCELLED)
    fresh = Case.objects.filter(any_of("id", case_ids), ~Exists(asked), routing__isnull=False)
    wanted = list(fresh.values_list("id", flat=True))
    barred = dict.fromkeys(wanted, (actor.user_id,)) if actor.user_id else None
    opened = put_to_people(workspace, wanted, Review.Kind.CHOSEN, barred=barred)
    record(actor, "cases.sent_to_people", workspace, case_ids=to_ranges(opened), by_hand=True)
    return len(opened)


def _tag(actor: Actor, workspace: Workspace, case_ids: Sequence[int], name: str) -> int:
    tagged = Tag.stored.filter(any_of("case_id", case_ids), name=name).values_list("case_id", flat=True)
    fresh = set(case_ids).difference(tagged)
    Tag.stored.bulk_create(Tag(case_id=case_id, name=name) for case_id in fresh)
    record(actor, "cases.tagged", workspace, case_ids=to_ranges(fresh))
    return len(fresh)


def _untag(actor: Actor, workspace: Workspace, case_ids: Sequence[int], name: str) -> int:
    record(actor, "cases.untagged", workspace, case_ids=to_ranges(case_ids))
    return Tag.stored.filter(any_of("case_id", case_ids), name=name).delete()[0]


def _add_to_gold(actor: Actor, workspace: Workspace, case_ids: Sequence[int], name: str) -> int:
    gold_set = ensure_set(actor=actor, workspace=workspace, name=name, purpose=GoldSet.Purpose.STRESS)
    return admit_cases(actor=actor, gold_set=gold_set, case_ids=case_ids).admitted


def _add_to_suite(actor: Actor, workspace: Workspace, case_ids: Sequence[int], name: str) -> int:
    cases = Case.objects.filter(any_of("id", case_ids))
    return add_cases(actor=actor, workspace=workspace, name=name, cases=cases).count


class Action(NamedTuple):
    title: str
    apply: Callable[[Actor, Workspace, Sequence[int], str], int]
    """Returns how many cases it changed."""
    done: str
    the_rest: str


ACTIONS = {
    "review": Action(
        "Send to people", _send_to_people, "sent to people", "were put to people before, or are not routed or readable"
    ),
    "tag": Action("Tag", _tag, "tagged", "had the tag already, or their text is gone"),
    "untag": Action("Remove a tag", _untag, "lost the tag", "did not have it"),
    "gold": Action(
        "Add to gold",
        _add_to_gold,
        "added to the gold set",
        "were in it already, or wait in its inbox for a label, the gold right or a clearance",
    ),
    "suite": Action("Add to a suite", _add_to_suite, "added to the suite", "repeat an input, or their text is gone"),
}


class Acting(Work):
    def run(self) -> None:
        asked = BulkAction.objects.get(job=self.job)
        case_ids = list(from_ranges(asked.cases))
        for start in range(self.job.done, len(case_ids), BATCH):
            self._apply(asked, case_ids[start : start + BATCH])
            self.checkpoint(done=min(start + BATCH, len(case_ids)))

    @transaction.atomic
    def _apply(self, asked: BulkAction, case_ids: Sequence[int]) -> None:
        actor, workspace = self.job.actor, self.job.workspace
        require(actor, Ability.MANAGE, workspace)
        lock_cases(case_ids)
        here = Case.objects.filter(any_of("id", case_ids), readable(timezone.now()), sealed=False)
        if case_ids := list(here.values_list("id", flat=True)):
            changed = ACTIONS[asked.action].apply(actor, workspace, case_ids, asked.name)
            BulkAction.objects.filter(pk=asked.pk).update(changed=F("changed") + changed)
