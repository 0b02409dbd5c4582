from typing import Any

from django.db import OperationalError
from django.http import HttpResponse
from google.protobuf.message import Message
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2 as logs
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as traces
from rest_framework.request import Request

from judgegov.base.api.views import WorkspaceView
from judgegov.base.errors import Refused
from review.traces import otlp
from review.traces.actions import receive_events, receive_spans
from review.traces.discarding import discard_waiting
from review.traces.queries import Intake, intake_of


class Unavailable(Refused):
    code = "unavailable"
    status = 503


class OtlpView(WorkspaceView):
    """OTLP's own specification describes these routes: they answer in the request's encoding, errors included."""

    schema = None
    checks_fields = False

    @property
    def media_type(self) -> str:
        return str(self.request._request.content_type)

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        return super().perform_content_negotiation(request, force=True)

    def read(self, kind: type[otlp.M]) -> otlp.M:
        encoding = self.request.headers.get("Content-Encoding", "").lower()
        return otlp.decode(self.body_stream(), self.media_type, encoding, kind)

    def body_stream(self) -> Any:
        """Django reads nothing of a chunked body, which is how some exporters send theirs."""
        meta = self.request.META
        chunked = meta.get("wsgi.input_terminated") and not meta.get("CONTENT_LENGTH")
        return meta["wsgi.input"] if chunked else self.request._request

    def reply(self, message: Message, status: int = 200) -> HttpResponse:
        media_type = otlp.JSON if self.media_type == otlp.JSON else otlp.PROTOBUF
        return HttpResponse(otlp.encode(message, media_type), media_type, status)

    def handle_exception(self, exc: Exception) -> Any:
        # A sender tries again after 503, and gives up after 500.
        usual = super().handle_exception(
            Unavailable("The database is away.") if isinstance(exc, OperationalError) else exc
        )
        response = self.reply(Status(message=usual.data["error"]["message"]), usual.status_code)
        for name in ("Retry-After", "WWW-Authenticate"):
            if name in usual:
                response[name] = usual[name]
        return response


class Traces(OtlpView):
    def post(self) -> HttpResponse:
        spans = otlp.spans_in(self.read(traces.ExportTraceServiceRequest))
        rejected, message = receive_spans(actor=self.actor, workspace=self.workspace, spans=spans)
        partly = traces.ExportTracePartialSuccess(rejected_spans=rejected, error_message=message) if message else None
        return self.reply(traces.ExportTraceServiceResponse(partial_success=partly))


class Logs(OtlpView):
    def post(self) -> HttpResponse:
        events = otlp.events_in(self.read(logs.ExportLogsServiceRequest))
        rejected, message = receive_events(actor=self.actor, workspace=self.workspace, events=events)
        partly = (
            logs.ExportLogsPartialSuccess(rejected_log_records=rejected, error_message=message) if message else None
        )
        return self.reply(logs.ExportLogsServiceResponse(partial_success=partly))


class IntakeView(WorkspaceView):
    def get(self) -> Intake:
        """What waits, and what was dropped and why. Traces go to `otlp/v1/traces`, and events to `otlp/v1/logs`."""
        return intake_of(self.workspace)

    def delete(self) -> None:
        """Erase every open trace, and every score that waits for its case."""
        discard_waiting(actor=self.actor, workspace=self.workspace)
