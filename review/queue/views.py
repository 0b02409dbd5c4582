import math
from collections import Counter, defaultdict
from datetime import date
from itertools import accumulate, pairwise
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.errors import Conflict, Refused
from judgegov.base.ui import charts
from judgegov.base.ui.inputs import InputForm
from judgegov.base.ui.pages import Request, paginate
from review.labels.deadlines import MAX_PRIORITY
from review.queue import queries
from review.queue.actions import CAUSES, FINISHED, reassign, reprioritise
from review.queue.capacity import DAY, OPTIONAL_RULES, Scenario, StaffingPlan, current_plan
from review.queue.forecast import HORIZON_DAYS, STEPS_PER_DAY, Forecast
from review.queue.listing import QueueFilter, describe
from review.queue.queries import summary

CHART_POINTS = 60


class BulkForm(forms.Form):
    priority = forms.IntegerField(min_value=0, max_value=MAX_PRIORITY, required=False)
    assignee = forms.CharField(required=False)
    all_matching = forms.BooleanField(required=False)


def queue(request: Request, workspace: Workspace) -> HttpResponse:
    reviews = workspace.reviews.backlog().select_related("case", "adjudicator").order_by(*queries.QUEUE_ORDER)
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
        "stalled": queries.stalled_cases(workspace).count(),
        "by_draw": workspace.reviews.backlog().exclude(draw=0).exists(),
        "only_front": front is not None,
        "ageing": charts.columns("Reviews by age", ["In time", "Overdue"], ages, tones=["info", "bad"], height=110),
        "filters": listing.form,
        "unsearched": listing.unsearched(),
        "page": found,
        "reviews": describe(request.actor, workspace, found.rows),
        "reviewers": queries.assignable(workspace),
    }
    return render(request, "queue/queue.html", context)


def _change(request: Request, workspace: Workspace, listing: QueueFilter) -> None:
    form, by_priority = BulkForm(request.POST), request.POST.get("change") == "priority"
    if not form.is_valid() or (by_priority and form.cleaned_data["priority"] is None):
        raise Refused(f"Give a priority between 0 and {MAX_PRIORITY}.")
    if not listing.is_valid():
        raise Refused("Mend the filters first.")
    if form.cleaned_data["all_matching"]:
        if behind := listing.unsearched():
            raise Conflict(f"The search has yet to reach {behind:,} cases. Try again when it has.")
        ids = list(listing.qs.values_list("id", flat=True))
    else:
        ids = [int(each) for each in request.POST.getlist("ids") if each.isdecimal() and len(each) < 19]
    if not ids:
        raise Refused("Select some reviews first.")
    priority, assignee = form.cleaned_data["priority"], form.cleaned_data["assignee"]
    if by_priority:
        changed = reprioritise(actor=request.actor, workspace=workspace, review_ids=ids, priority=priority)
        done, causes = f"set to priority {priority}", Counter({FINISHED: len(set(ids)) - changed})
    else:
        changed, unchanged = reassign(actor=request.actor, workspace=workspace, review_ids=ids, username=assignee)
        done, causes = f"assigned to {assignee}" if assignee else "returned to everyone", Counter(unchanged.values())
    if changed:
        messages.success(request, f"{changed:,} review{pluralize(changed)} {done}.")
    for cause, count in (+causes).items():
        messages.warning(request, f"{count:,} review{pluralize(count)} not changed: {CAUSES[cause].format(assignee)}.")


class ScenarioForm(InputForm):
    model = Scenario
    rule_off = forms.ChoiceField(
        required=False,
        label="Switch off a rule",
        choices=[("", "None"), *((rule, rule.replace("_", " ").capitalize()) for rule in OPTIONAL_RULES)],
    )
    auto_pass = forms.ChoiceField(
        required=False, label="Deciding alone", choices=[("", "As now"), ("False", "Suspended"), ("True", "In force")]
    )


def capacity(request: Request, workspace: Workspace) -> HttpResponse:
    plan, form, unchanged = current_plan(workspace), ScenarioForm(request.GET), Scenario()
    scenario = form.input if form.is_valid() else unchanged
    options = {"As things stand": unchanged, **plan.alternatives()}
    if scenario not in options.values():
        options["Your scenario"] = scenario
    rows = [_row(plan, label, option, chosen=option == scenario) for label, option in options.items()]
    shown = next(row for row in rows if row["chosen"])
    _show_measured(form, plan)
    arriving = sum(stream.reviews_per_day for stream in plan.streams(scenario))
    queue = summary(workspace)
    context = {
        "plan": plan,
        "form": form,
        "rows": rows,
        "shown": shown,
        "changed": scenario != unchanged,
        "result": shown["forecast"],
        "summary": queue,
        # A team that keeps up works just the hours that arrive, which on their own would never clear a backlog.
        "may_have_more_hours": not (queue["overdue"] or plan.pace.is_assumed or scenario.hours_each),
        "open_reviews": sum(group.reviews for group in plan.waiting),
        "arriving": arriving,
        "hours_label": "Hours assumed" if plan.pace.is_assumed or scenario != unchanged else "Hours worked",
        "deadlines_ahead": any(group.due_in_days > 0 for group in plan.waiting),
        "backlog": plan.backlog_hours(scenario),
        "chart": _chart(plan, [rows[0]] if shown is rows[0] else [rows[0], shown]),
        "misses": _misses_by_day(plan, shown["forecast"]),
        "suspension_hours": plan.suspension_hours(scenario),
        "adjudications": arriving * plan.pace.adjudications_per_review,
    }
    return render(request, "queue/capacity.html", context)


def _row(plan: StaffingPlan, label: str, scenario: Scenario, *, chosen: bool) -> dict[str, Any]:
    result = plan.forecast(scenario)
    return {
        "label": label,
        "url": "?" + urlencode(scenario.model_dump(mode="json", exclude_defaults=True)),
        "chosen": chosen,
        "forecast": result,
        "clears_in": None if result.clears_in_days is None else result.clears_in_days * DAY.total_seconds(),
    }


def _show_measured(form: ScenarioForm, plan: StaffingPlan) -> None:
    hours = [each for each in plan.pace.hours_per_day if each]
    measured = {
        "more_reviewers": "0",
        "hours_each": f"{sum(hours) / (len(hours) or 1):.2g}",
        "seconds_per_rating": f"{plan.pace.seconds_per_rating:.0f}",
        "cases_per_day": f"{plan.cases_per_day:.0f}",
        "raters": plan.routing.raters,
        "audit_rate": plan.routing.audit_rate,
    }
    for name, value in measured.items():
        form.fields[name].widget.attrs["placeholder"] = value


def _chart(plan: StaffingPlan, rows: list[dict[str, Any]]) -> Any:
    ends = [14 if row["forecast"].clears_in_days is None else row["forecast"].clears_in_days * 1.15 for row in rows]
    steps = math.ceil(min(max(*ends, 0.5), HORIZON_DAYS) * STEPS_PER_DAY)
    every = math.ceil(steps / CHART_POINTS)
    series = [
        charts.Series(
            row["label"],
            [
                charts.Point(plan.now + days * DAY, round(left))
                for days, left in row["forecast"].backlog[: steps + 1 : every]
            ],
        )
        for row in rows
    ]
    return charts.line("Open reviews, forecast", series)


def _misses_by_day(plan: StaffingPlan, result: Forecast) -> list[tuple[date | None, int, int]]:
    """(day due or None when already overdue, priority, reviews)."""
    days: dict[tuple[date | None, int], float] = defaultdict(float)
    for miss in result.misses:
        due = timezone.localdate(plan.now + miss.due_in_days * DAY) if miss.due_in_days > 0 else None
        days[due, miss.priority] += miss.reviews
    # Rounding the running total makes the rows add up to the page's figure.
    totals = [round(total) for total in accumulate(days.values(), initial=0.0)]
    return [
        (*key, after - before) for key, (before, after) in zip(days, pairwise(totals), strict=True) if after > before
    ]
