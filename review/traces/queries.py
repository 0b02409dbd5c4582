from datetime import datetime, timedelta

from django.db.models import Max, Sum
from django.utils import timezone
from pydantic import BaseModel, Field

from judgegov.base.access.models import Workspace
from review.imports.models import Arrival
from review.routing.models import Due

DAYS = 7
ADVICE = {
    Arrival.PARTIAL: "Part of each was lost, late, cut short or not understood, so people decide these. Each case"
    " says what it lacks. If work goes on after the root span ends, raise the seconds of quiet.",
    Arrival.NO_MODEL_CALL: "Usual for health checks and plain web requests. If it is all of them, instrument the"
    " model's client.",
    Arrival.NO_TEXT: "Turn message capture on: OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental and"
    " OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=span_only. With OpenInference, unset OPENINFERENCE_HIDE_*.",
    Arrival.NO_ANSWER: "Every call failed, or its output was not captured.",
    Arrival.UNREADABLE: "Their cases could not be stored.",
    Arrival.TOO_LARGE: "A trace may hold 64 MB of different messages, and these had no answer within that.",
    Arrival.ID_TAKEN: "The case stays as it is.",
    Arrival.BAD_SPAN: "A trace id has 16 bytes and a span id 8. In JSON they are written in hex.",
    Arrival.UNCLEAR_SCORE: "Send a name, the trace's id and the label pass or fail, or say which numbers pass.",
    Arrival.STEP_SCORE: "A pass for a retrieval, a tool or an earlier call says nothing of the answer. Put it on the"
    " last call, a span above that, or the trace.",
    Arrival.NO_CASE: "They waited two hours. A trace's case has the trace id as its id, in lower-case hex.",
}


class Counted(BaseModel):
    kind: str
    label: str
    count: int
    last_at: datetime
    advice: str


class Intake(BaseModel):
    open_traces: int
    early_scores: int = Field(description="Waiting for their cases.")
    awaiting_verdict: int = Field(description="Cases that wait for a recorded judge.")
    counts: list[Counted] = Field(description=f"What became of traces and scores in the last {DAYS} days.")


def intake_of(workspace: Workspace) -> Intake:
    now = timezone.now()
    recent = workspace.tallies.filter(day__gt=(now - timedelta(days=DAYS)).date()).values_list("kind")
    found = {kind: (count, at) for kind, count, at in recent.annotate(Sum("count"), Max("last_at"))}
    due = Due.objects.filter(workspace=workspace)
    return Intake(
        open_traces=workspace.trace_pieces.filter(is_score=False).values("trace_id").distinct().count(),
        early_scores=workspace.early_scores.count() + workspace.trace_pieces.filter(is_score=True).count(),
        awaiting_verdict=due.count() - due.ready().count(),
        counts=[
            Counted(kind=kind, label=kind.label, count=own[0], last_at=own[1], advice=ADVICE.get(kind, ""))
            for kind in Arrival
            if (own := found.get(kind))
        ],
    )
