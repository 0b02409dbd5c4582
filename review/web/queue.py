from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, people_who_can
from judgegov.base.errors import Refused
from judgegov.base.ui import charts
from judgegov.base.ui.pages import Request, paginate
from review.labels.deadlines import MAX_PRIORITY
from review.queue import queries
from review.queue.actions import reassign, reprioritise
from review.queue.listing import QueueFilter, describe


class BulkForm(forms.Form):
    priority = forms.IntegerField(min_value=0, max_value=MAX_PRIORITY, required=False)
    assignee = forms.CharField(required=False)
    all_matching = forms.BooleanField(required=False)


def queue(request: Request, workspace: Workspace) -> HttpResponse:
    reviews = queries.backlog(workspace).select_related("case").order_by(*queries.QUEUE_ORDER)
    listing = QueueFilter(request.GET, reviews, actor=request.actor, workspace=workspace)
    if request.method == "POST":
        _change(request, workspace, listing)
        return redirect(request.get_full_path())
    found = paginate(request, listing.qs)
    front = None if request.GET.get("count") == "all" else queries.front(workspace)
    ages = [
        charts.Stack(queries.AGES[key].label, counts, url=f"?age={key}")
        for key, counts in queries.ageing(workspace, front).items()
    ]
    context = {
        "summary": queries.summary(workspace, front),
        "only_front": front is not None,
        "ageing": charts.columns("Reviews by age", ["In time", "Overdue"], ages, tones=["info", "bad"], height=110),
        "filters": listing.form,
        "page": found,
        "reviews": describe(request.actor, workspace, found.rows),
        "reviewers": people_who_can(Ability.RATE, workspace),
    }
    return render(request, "queue/queue.html", context)


def _change(request: Request, workspace: Workspace, listing: QueueFilter) -> None:
    form, by_priority = BulkForm(request.POST), request.POST.get("change") == "priority"
    if not form.is_valid() or (by_priority and form.cleaned_data["priority"] is None):
        raise Refused(f"Give a priority between 0 and {MAX_PRIORITY}.")
    if not listing.is_valid():
        raise Refused("Mend the filters first.")
    if form.cleaned_data["all_matching"]:
        ids = list(listing.qs.values_list("id", flat=True))
    else:
        ids = [int(each) for each in request.POST.getlist("ids") if each.isdecimal() and len(each) < 19]
    if not ids:
        raise Refused("Select some reviews first.")
    priority, assignee = form.cleaned_data["priority"], form.cleaned_data["assignee"]
    if by_priority:
        changed = reprioritise(actor=request.actor, workspace=workspace, review_ids=ids, priority=priority)
        done, why_not = f"set to priority {priority}", "they have finished"
    else:
        changed = reassign(actor=request.actor, workspace=workspace, review_ids=ids, username=assignee)
        done = f"assigned to {assignee}" if assignee else "returned to everyone"
        why_not = "they have no free seat that this reviewer may take" if assignee else "they need no more ratings"
    if changed:
        messages.success(request, f"{changed:,} review{pluralize(changed)} {done}.")
    if changed < len(ids):
        messages.warning(request, f"{len(ids) - changed:,} stayed as they were: {why_not}.")
