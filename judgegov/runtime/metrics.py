"""Prometheus metrics. All are read from the database, so every web process gives the same answer."""

from collections.abc import Iterator

from django.db.models import Count, Min, Q
from django.utils import timezone
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from judgegov.base.access.models import Workspace
from judgegov.base.audit.models import Unsealed
from judgegov.runtime.models import JobStatus
from judgegov.webhooks.models import Message
from review.authority.state import Authority
from review.calls.models import OPEN, Call
from review.judges.models import Judge, Judgment
from review.labels.models import UNFINISHED, Review
from review.routing.models import Due

AUTO_PASS_STATES = ("provisional", "active", "suspended", "none")


def sealing_lag_seconds() -> float:
    oldest = Unsealed.objects.aggregate(at=Min("event__at"))["at"]
    return (timezone.now() - oldest).total_seconds() if oldest else 0


class Metrics(Collector):
    def collect(self) -> Iterator[Metric]:
        yield from _workspaces()
        yield from _judges()
        yield GaugeMetricFamily(
            "judgegov_sealing_lag_seconds", "Age of the oldest unsealed event.", sealing_lag_seconds()
        )
        yield from _jobs()


def _gauge(name: str, description: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"judgegov_{name}", description, labels=labels)


def _workspaces() -> list[Metric]:
    backlog = _gauge("backlog_reviews", "Reviews that wait for raters or an adjudicator.", "workspace")
    overdue = _gauge("overdue_reviews", "Those of them that are past their deadline.", "workspace")
    oldest = _gauge("oldest_overdue_seconds", "How far the most overdue review is past its deadline.", "workspace")
    unrouted = _gauge("unrouted_cases", "Cases that are ready for routing and wait for a worker.", "workspace")
    authority = _gauge("auto_pass", "1 for the state that auto-pass is in.", "workspace", "state")
    undelivered = _gauge("pending_webhook_messages", "Messages that are yet to be delivered.", "workspace")
    now = timezone.now()
    for workspace in Workspace.objects.order_by("slug"):
        label = [workspace.slug]
        waiting = Review.objects.filter(workspace=workspace, state__in=UNFINISHED).real()
        found = waiting.aggregate(
            all=Count("*"), late=Count("deadline", filter=Q(deadline__lt=now)), first=Min("deadline")
        )
        backlog.add_metric(label, found["all"])
        overdue.add_metric(label, found["late"])
        oldest.add_metric(label, (now - found["first"]).total_seconds() if found["late"] else 0)
        unrouted.add_metric(label, Due.objects.ready().filter(workspace=workspace).count())
        pending = Message.objects.filter(webhook__workspace=workspace, state=Message.State.PENDING)
        undelivered.add_metric(label, pending.count())
        current = Authority(workspace).state
        for state in AUTO_PASS_STATES:
            authority.add_metric([*label, state], state == current)
    return [backlog, overdue, oldest, unrouted, authority, undelivered]


def _judges() -> list[Metric]:
    errors = CounterMetricFamily("judgegov_judge_errors", "Judgments without a verdict.", labels=["workspace", "judge"])
    waiting = _gauge("waiting_judge_calls", "Calls that are yet to be made or answered.", "workspace", "judge")
    calls = dict(Call.objects.filter(state__in=OPEN).values_list("judge").annotate(Count("id")))
    failed = dict(Judgment.objects.filter(verdict=None).values_list("judge").annotate(Count("id")))
    for judge_id, workspace, name in Judge.objects.order_by("id").values_list("id", "workspace__slug", "name"):
        errors.add_metric([workspace, name], failed.get(judge_id, 0))
        waiting.add_metric([workspace, name], calls.get(judge_id, 0))
    return [errors, waiting]


def _jobs() -> list[Metric]:
    finished = _gauge("job_finished_timestamp_seconds", "When a periodic job last finished.", "name")
    failing = _gauge("job_failing", "1 if its last run failed.", "name")
    for status in JobStatus.objects.declared().order_by("name"):
        finished.add_metric([status.name], status.finished_at.timestamp())
        failing.add_metric([status.name], bool(status.error))
    return [finished, failing]
