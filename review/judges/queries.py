from dataclasses import dataclass

from django.db.models import Exists, OuterRef
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.errors import NotFound
from judgegov.base.rows import fetch_joined, whole_rows
from review.criteria.models import CriteriaVersion
from review.judges.models import Grant, Judge, JudgeQuerySet, JudgeState, Judgment, Suspension


def judges_of(workspace: Workspace) -> JudgeQuerySet:
    return Judge.objects.filter(workspace=workspace).select_related("state", "criteria").order_by("id")


# These two are asked for every posted case.
_JUDGES = f"""
    SELECT {whole_rows("j", "s", "v")} FROM judges_judge j
    JOIN judges_judgestate s ON s.judge_id = j.id JOIN criteria_criteriaversion v ON v.id = j.criteria_id
    WHERE j.workspace_id = %s ORDER BY j.id"""
_IN_FORCE = f"""
    SELECT {whole_rows("g", "j", "s")} FROM judges_grant g
    JOIN judges_judge j ON j.id = g.judge_id JOIN judges_judgestate s ON s.judge_id = j.id
    WHERE g.workspace_id = %s AND g.revoked_at IS NULL AND g.expires_at > %s ORDER BY g.id LIMIT 1"""


def all_judges(workspace: Workspace) -> list[Judge]:
    """What `judges_of` holds."""
    rows = fetch_joined((Judge, JudgeState, CriteriaVersion), _JUDGES, [workspace.pk])
    for judge, state, criteria in rows:
        judge.state, judge.criteria = state, criteria
    return [judge for judge, *_ in rows]


def find_judge(workspace: Workspace, name: str) -> Judge:
    if judge := judges_of(workspace).filter(name=name).first():
        return judge
    known = ", ".join(judges_of(workspace).values_list("name", flat=True)[:12]) or "none"
    raise NotFound(f"There is no judge “{name}” in {workspace.slug} (it has: {known}).", field="judge")


def get_judge(workspace: Workspace, pk: int) -> Judge:
    if judge := judges_of(workspace).filter(pk=pk).first():
        return judge
    raise NotFound("There is no such judge in this workspace.")


def live_judge(workspace: Workspace) -> Judge | None:
    return judges_of(workspace).live()


@dataclass(frozen=True)
class Silence:
    """The live judge has sent nothing while others have. Most often the sender spells its name differently."""

    judge: str
    others: list[str]

    def __str__(self) -> str:
        others = ", ".join(f"“{name}”" for name in self.others[:12])
        return f"The live judge “{self.judge}” has sent no verdict, so it decides nothing. Verdicts came from {others}."


def silent_live_judge(workspace: Workspace) -> Silence | None:
    """Only of a recorded judge: one that judgegov calls has no name to get wrong."""
    live = live_judge(workspace)
    if live is None or not live.speaker.is_recorded:
        return None
    spoke = Exists(Judgment.objects.filter(judge=OuterRef("pk"), run=None))
    heard = list(judges_of(workspace).filter(spoke).values_list("name", flat=True))
    return Silence(live.speaker.name, heard) if heard and live.name not in heard else None


def grant_in_force(workspace: Workspace) -> Grant | None:
    for grant, judge, state in fetch_joined((Grant, Judge, JudgeState), _IN_FORCE, [workspace.pk, timezone.now()]):
        grant.judge, judge.state = judge, state
        return grant
    return None


def open_suspension(workspace: Workspace) -> Suspension | None:
    return Suspension.objects.filter(workspace=workspace, lifted_at=None).select_related("judge").first()


def auto_pass(workspace: Workspace) -> str:
    """`provisional`, `active`, `suspended` (with a fallback judge or without) or `none`."""
    if open_suspension(workspace):
        return "suspended"
    grant = grant_in_force(workspace)
    return grant.standing if grant else "none"
