from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header

from judgegov.base.access.models import Workspace
from judgegov.base.ui.pages import Request
from review.criteria.compare import compare
from review.criteria.queries import current_criteria, current_draft, find_version, published_versions, table_shown_to
from review.criteria.table import dump_table
from review.judges.queries import live_judge
from review.queue.queries import backlog


def criteria(request: Request, workspace: Workspace, number: int | None = None) -> HttpResponse:
    current = current_criteria(workspace)
    version = current if number is None else find_version(workspace, number)
    in_use = dict(backlog(workspace).values_list("criteria").annotate(Count("id")))
    context = {
        "version": version,
        "current": current,
        "table": table_shown_to(request.actor, workspace, version),
        "versions": [(each, in_use.get(each.pk, 0)) for each in published_versions(workspace).defer("document")],
        "draft": current_draft(workspace),
        "judge": live_judge(workspace),
    }
    return render(request, "criteria/version.html", context)


def export(request: Request, workspace: Workspace, number: int) -> HttpResponse:
    disposition = content_disposition_header(True, f"{workspace.slug}-criteria-v{number}.yaml")
    text = dump_table(find_version(workspace, number).table)
    return HttpResponse(text, "application/yaml; charset=utf-8", headers={"Content-Disposition": disposition})


def changes(request: Request, workspace: Workspace, number: int) -> HttpResponse:
    asked = request.GET.get("since", "")
    since = int(asked) if asked.isdecimal() and len(asked) < 9 else max(number - 1, 1)
    before, after = find_version(workspace, since), find_version(workspace, number)
    context = {
        "before": before,
        "after": after,
        "changes": compare(*(table_shown_to(request.actor, workspace, each) for each in (before, after))),
        "numbers": published_versions(workspace).values_list("number", flat=True),
    }
    return render(request, "criteria/compare.html", context)
