from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from judgegov.base.access.models import Workspace
from judgegov.base.ui.pages import Request, errors_on
from review.authority.state import Authority
from review.criteria.queries import current_criteria
from review.judges.models import JudgeState
from review.teams.actions import assign
from review.teams.earlier import under_way, was_left_undone
from review.teams.forms import LATER, WHOLE, TeamForm
from review.teams.queries import role_of


def team(request: Request, workspace: Workspace) -> HttpResponse:
    form = TeamForm(workspace, request.POST if request.method == "POST" else None)
    if form.is_valid():
        with errors_on(form):
            asked = form.answers()
            judges = assign(actor=request.actor, workspace=workspace, may_wait=True, **asked)
            for judge, assignment in zip(judges, asked["assignments"], strict=True):
                if judge.name != assignment.judge or judge.state.mode == JudgeState.Mode.SHADOW:
                    messages.info(request, role_of(judge).in_words(assignment.judge))
            if removed := [each.title for each in form.spare if each.key in asked["dropped_criteria"]]:
                messages.info(request, f"These criteria were removed: {', '.join(removed)}.")
            if job := under_way(workspace).last():
                messages.success(request, "The judges are assigned. The cases that have already come follow now.")
                return redirect("job", workspace.slug, job.pk)
            messages.success(request, "The judges are assigned, also for the cases that have already come.")
            return redirect("overview", workspace.slug)
    authority, table = Authority(workspace), current_criteria(workspace).table
    chosen = {row["criterion"].value() for row in form.rows}
    context = {
        "form": form,
        "left_undone": was_left_undone(workspace),
        "authority": authority,
        "unjudged": [each.title for each in table.critical if each.key not in (*chosen, *form.dropped)],
        "forms_a_team": bool(authority.members or chosen - {WHOLE, LATER, None}),
    }
    return render(request, "teams/team.html", context)
