from collections.abc import Iterator

from django.http import HttpResponse
from django.shortcuts import redirect, render

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, can, workspaces_for
from judgegov.base.ui.pages import Request
from judgegov.base.ui.shell import Banner, banner_source

# Each role lands on its own work.
LANDING = [
    (Ability.GOVERN, "overview"),
    (Ability.ADMINISTER, "queue"),
    (Ability.RATE, "rate-waiting"),
    (Ability.ADJUDICATE, "adjudications"),
    (Ability.READ, "overview"),
]


def home(request: Request) -> HttpResponse:
    mine = list(workspaces_for(request.actor)[:2])
    return redirect(mine[0] if len(mine) == 1 else "workspaces")


def landing(request: Request, workspace: Workspace) -> HttpResponse:
    for ability, name in LANDING:
        if can(request.actor, ability, workspace):
            return redirect(name, workspace.slug)
    return render(request, "site/pipeline.html")


@banner_source
def demo_banner(actor: Actor, workspace: Workspace) -> Iterator[Banner]:
    if workspace.is_demo:
        yield Banner("info", "Demo: the cases are model-written and model-labelled. Judges and history are simulated.")
