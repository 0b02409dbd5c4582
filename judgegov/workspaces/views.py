from collections.abc import Iterator

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.text import slugify

from judgegov.base.access.actions import set_roles
from judgegov.base.access.models import Role, Workspace
from judgegov.base.access.roles import Ability, Actor, can, require_site_admin, workspaces_for
from judgegov.base.ui.pages import Request, errors_on
from judgegov.base.ui.shell import Banner
from judgegov.workspaces.actions import create_workspace
from review.authority.state import Authority
from review.criteria.starters import STARTERS
from review.criteria.table import parse_table
from review.judges.queries import live_judge
from review.routing.policy import RoutingPolicy

# Each role lands on its own work.
LANDING = [
    (Ability.GOVERN, "overview"),
    (Ability.ADMINISTER, "queue"),
    (Ability.RATE, "rate-waiting"),
    (Ability.ADJUDICATE, "adjudications"),
    (Ability.READ, "overview"),
]


class WorkspaceForm(forms.Form):
    name = forms.CharField(max_length=60, help_text="One judging job, such as “Support groundedness”.")
    kind = forms.ChoiceField(
        choices=[
            ("pointwise", "Answers: each passes or fails (pointwise)"),
            ("pairwise", "Pairs: one of two answers is better (pairwise)"),
        ],
        initial="pointwise",
        widget=forms.RadioSelect,
    )
    judge = forms.CharField(
        label="Your judge's name",
        max_length=200,
        required=False,
        help_text="As its verdicts carry it. Leave it empty if you have several judges, or judgegov is to call one.",
    )
    watch_only = forms.ChoiceField(
        label="Will you act on the decision about each case?",
        choices=[
            ("no", "Yes. People review every case that the judge may not decide"),
            ("yes", "No, only watch. People review a random sample, and other cases stay undecided"),
        ],
        initial="no",
        required=False,
        widget=forms.RadioSelect,
        help_text="You can change this later, under Limits.",
    )
    provisional = forms.BooleanField(
        label="Trust this judge for 30 days with no evidence",
        required=False,
        help_text="It then approves answers that nobody has checked. The decision is recorded under your name.",
    )
    raters = forms.IntegerField(
        label="How many people review each case?",
        min_value=1,
        max_value=20,
        initial=2,
        help_text="Choose 1 if you work alone.",
    )
    starter = forms.ChoiceField(
        label="Criteria to start with",
        choices=[(each.key, f"{each.title}: {each.summary}") for each in STARTERS],
        initial="general",
        required=False,
        widget=forms.RadioSelect,
        help_text="Each comes with counterexamples, and you can edit it later.",
    )
    criteria = forms.CharField(
        label="Or a table of your own (YAML)",
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 3}),
    )
    own_roles = forms.MultipleChoiceField(
        label="Your roles, besides admin",
        required=False,
        choices=[(role, role.label) for role in list(Role)[:4]],
        initial=[Role.REVIEWER, Role.ADJUDICATOR, Role.EVALUATION_OWNER],
        widget=forms.CheckboxSelectMultiple,
    )


def workspaces(request: Request) -> HttpResponse:
    mine = list(workspaces_for(request.actor))
    rows = [
        {
            "workspace": each,
            "roles": sorted(Role(role).label for role in request.actor.roles(each)),
            "judge": live_judge(each),
            "auto_pass": Authority(each).state,
            "falls": each.falls.open()[:1] if can(request.actor, Ability.READ, each) else [],
        }
        for each in mine
    ]
    others = Workspace.objects.exclude(pk__in=[each.pk for each in mine]) if request.user.is_superuser else []
    return render(request, "workspaces/list.html", {"rows": rows, "others": others})


def workspace_new(request: Request) -> HttpResponse:
    require_site_admin(request.actor)
    form = WorkspaceForm(request.POST or None)
    if form.is_valid():
        given = dict(form.cleaned_data)
        criteria = given.pop("criteria")
        policy = RoutingPolicy(raters=given.pop("raters"), watch_only=given.pop("watch_only") == "yes")
        slug = slugify(given["name"]) or f"workspace-{Workspace.objects.count() + 1}"
        with errors_on(form):
            table = parse_table(criteria) if criteria.strip() else None
            workspace = create_workspace(actor=request.actor, slug=slug, table=table, policy=policy, **given)
            messages.success(request, f"{workspace.name} is ready.")
            return redirect("overview", workspace.slug)
    return render(request, "workspaces/new.html", {"form": form})


def workspace_join(request: Request, pk: int) -> HttpResponse:
    require_site_admin(request.actor)
    workspace = get_object_or_404(Workspace, pk=pk)
    roles = {Role.ADMIN, *request.actor.roles(workspace)}
    set_roles(actor=request.actor, workspace=workspace, user=request.user, roles=roles)
    return redirect("members", workspace.slug)


def home(request: Request) -> HttpResponse:
    mine = list(workspaces_for(request.actor)[:2])
    return redirect(mine[0] if len(mine) == 1 else "workspaces")


def landing(request: Request, workspace: Workspace) -> HttpResponse:
    for ability, name in LANDING:
        if can(request.actor, ability, workspace):
            return redirect(name, workspace.slug)
    return render(request, "workspaces/pipeline.html")


def demo_banner(actor: Actor, workspace: Workspace) -> Iterator[Banner]:
    if workspace.is_demo:
        yield Banner("info", "Demo: the cases are model-written and model-labelled. Judges and history are simulated.")
