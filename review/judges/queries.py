from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.errors import NotFound
from review.judges.models import Grant, Judge, JudgeQuerySet, Suspension


def judges_of(workspace: Workspace) -> JudgeQuerySet:
    return Judge.objects.filter(workspace=workspace).select_related("state", "criteria").order_by("id")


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


def grant_in_force(workspace: Workspace) -> Grant | None:
    in_force = Grant.objects.filter(workspace=workspace, revoked_at=None, expires_at__gt=timezone.now())
    return in_force.select_related("judge__state").first()


def open_suspension(workspace: Workspace) -> Suspension | None:
    return Suspension.objects.filter(workspace=workspace, lifted_at=None).select_related("judge").first()


def auto_pass(workspace: Workspace) -> str:
    """`provisional`, `active`, `suspended` (with a fallback judge or without) or `none`."""
    if open_suspension(workspace):
        return "suspended"
    grant = grant_in_force(workspace)
    return grant.standing if grant else "none"
