"""An app that sends traces to a workspace whose judge, `live`, may decide alone."""

from datetime import timedelta

import time_machine
from django.utils import timezone

from review.cases.models import CaseText
from review.traces.tasks import close_ended_traces
from tests import builders as b
from tests.spans import of_events, of_spans, trace_id


class App:
    def __init__(self):
        self.ws = b.workspace()
        self.client, self.url = b.api(b.member(self.ws, "pipeline")), f"/api/v1/workspaces/{self.ws.slug}/"

    def send(self, *spans):
        return self.client.post(f"{self.url}otlp/v1/traces", of_spans(*spans), "application/json")

    def score(self, *events):
        return self.client.post(f"{self.url}otlp/v1/logs", of_events(*events), "application/json").json()

    def outcome(self, trace):
        """Its decision, or else why people have it."""
        return b.decision(self.ws, trace_id(trace)) or b.reasons(self.ws, trace_id(trace))

    def text(self, trace):
        return CaseText.objects.get(case__external_id=trace_id(trace))

    @property
    def counts(self):
        return {each["kind"]: each["count"] for each in self.client.get(f"{self.url}intake/").json()["counts"]}


def close(seconds=11):
    with time_machine.travel(timezone.now() + timedelta(seconds=seconds)):
        close_ended_traces()
