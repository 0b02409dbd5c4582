from dataclasses import dataclass

from django.db.models import Exists, F, Max, OuterRef

from judgegov.base.access.models import Workspace
from judgegov.base.composed import composed_once
from judgegov.base.errors import NotFound
from review.cases.models import Case
from review.judges.models import Judge, JudgeQuerySet, JudgeState, Judgment


def judges_of(workspace: Workspace) -> JudgeQuerySet:
    return Judge.objects.filter(workspace=workspace).select_related("state", "criteria").order_by("id")


all_judges = composed_once(judges_of)  # For every posted case.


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
    return next(iter(_live(workspace)), None)


@composed_once
def _live(workspace: Workspace) -> JudgeQuerySet:
    return judges_of(workspace).filter(state__mode=JudgeState.Mode.LIVE)


def has_spoken(judge: Judge) -> bool:
    return Judgment.objects.filter(judge__in=[judge, *judge.sources]).exists()


@dataclass(frozen=True)
class Silence:
    """The live judge has sent nothing, though cases have come. Most often the sender spells its name differently."""

    judge: str
    others: list[str]

    def __str__(self) -> str:
        others = ", ".join(f"“{name}”" for name in self.others[:12])
        came = f" Verdicts came from {others}." if others else ""
        return f"The live judge “{self.judge}” has sent no verdict, so it decides nothing.{came}"


def silence_of(live: Judge) -> Silence | None:
    """Only of a recorded judge: one that judgegov calls has no name to get wrong."""
    if has_spoken(live) or not live.is_recorded:
        return None
    spoke = Exists(Judgment.objects.filter(judge=OuterRef("pk"), run=None))
    heard = list(judges_of(live.workspace).filter(spoke).values_list("name", flat=True))
    return (
        Silence(live.speaker.name, heard) if heard or Case.objects.filter(workspace=live.workspace).exists() else None
    )


def other_model(judge: Judge) -> str:
    """A model that has answered for the judge and is not the one that it is pinned to, if there is any."""
    others = Judgment.objects.filter(judge__in=[judge, *judge.stages]).exclude(served_model="")
    others = others.exclude(served_model=F("judge__state__pinned_model"))
    return others.aggregate(name=Max("served_model", default=""))["name"]


def model_changed(judge: Judge, model: str) -> str:
    if judge.stages:
        return f"{model} has answered for a stage of {judge} that is pinned to another model. Fit a new cascade."
    return (
        f"{judge} is pinned to {judge.state.pinned_model}, but {model} has answered for it since. "
        "Clone it, and calibrate the clone."
    )
