"""OTLP/HTTP on the wire: protobuf or JSON, gzipped or not, read into plain spans and events."""

import base64
import gzip
import math
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import orjson
from google.protobuf import json_format
from google.protobuf.message import DecodeError, Message
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from judgegov.base.errors import Refused
from review.traces.wire import MOST_VALUES, json_has_too_many, protobuf_has_too_many, storable

PROTOBUF, JSON = "application/x-protobuf", "application/json"
MOST_BYTES = 32 * 2**20
MOST_RECORDS = 50_000
PARENT_IS_REMOTE = 0x300
STATUS_ERROR = 2
_IDS = frozenset({"traceId", "spanId", "parentSpanId", "trace_id", "span_id", "parent_span_id"})
Attributes = dict[str, Any]
M = TypeVar("M", bound=Message)


class TooLarge(Refused):
    code = "too_large"
    status = 413


class Unsupported(Refused):
    code = "unsupported_media_type"
    status = 415


class Event(NamedTuple):
    trace_id: str  # Empty where it is missing or invalid, as in a span.
    span_id: str
    name: str
    at: int
    attributes: Attributes
    body: Any = None


class Span(NamedTuple):
    trace_id: str
    span_id: str
    parent_id: str
    is_root: bool  # Of the sender's own part: its caller may send its spans elsewhere.
    start: int
    failed: bool
    attributes: Attributes
    resource: Attributes
    events: list[Event]
    links: Sequence[tuple[str, str]] = ()  # The ids of each one's trace and span.
    lost_attributes: bool = False


def decode(stream: Any, content_type: str, encoding: str, kind: type[M]) -> M:
    if content_type not in (PROTOBUF, JSON) or encoding not in ("", "identity", "gzip"):
        raise Unsupported(f"Send {PROTOBUF} or {JSON}, gzipped or not.")
    try:
        body = (gzip.GzipFile(fileobj=stream) if encoding == "gzip" else stream).read(MOST_BYTES + 1)
        if len(body) > MOST_BYTES:
            raise TooLarge(f"The body is over {MOST_BYTES // 2**20} MB. Send smaller batches.")
        if json_has_too_many(body) if content_type == JSON else protobuf_has_too_many(body, kind.DESCRIPTOR):
            raise TooLarge(f"The body holds over {MOST_VALUES:,} values. Send smaller batches.")
        if content_type == PROTOBUF:
            return kind.FromString(body)
        if not isinstance(document := orjson.loads(storable(body) or b"{}"), dict):
            raise ValueError("it must be an object")
        return json_format.ParseDict(_with_base64_ids(document), kind(), ignore_unknown_fields=True)
    except (
        OSError,
        EOFError,
        zlib.error,
        ValueError,
        TypeError,
        IndexError,
        RecursionError,
        DecodeError,
        json_format.Error,
    ) as error:
        raise Refused(f"The body is no OTLP export request: {str(error)[:200]}") from None


def encode(message: Message, content_type: str) -> bytes:
    return orjson.dumps(json_format.MessageToDict(message)) if content_type == JSON else message.SerializeToString()


def _with_base64_ids(value: Any) -> Any:
    """OTLP's JSON writes ids in hex, where protobuf's own has base64."""
    if isinstance(value, list):
        return [_with_base64_ids(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: _base64(item) if key in _IDS else item if key == "attributes" else _with_base64_ids(item)
        for key, item in value.items()
    }


def _base64(hex_id: Any) -> str:
    try:
        return base64.b64encode(bytes.fromhex(hex_id)).decode()
    except (ValueError, TypeError):  # Only its own span is rejected.
        return ""


def spans_in(request: ExportTraceServiceRequest) -> Iterator[Span]:
    _refuse_many(len(scope.spans) for sender in request.resource_spans for scope in sender.scope_spans)
    for sender in request.resource_spans:
        resource = _attributes(sender.resource.attributes)
        for span in (span for scope in sender.scope_spans for span in scope.spans):
            ids, parent_id = (_id(span.trace_id, 16), _id(span.span_id, 8)), _id(span.parent_span_id, 8)
            yield Span(
                *ids,
                parent_id,
                not parent_id or span.flags & PARENT_IS_REMOTE == PARENT_IS_REMOTE,
                span.start_time_unix_nano,
                span.status.code == STATUS_ERROR,
                _attributes(span.attributes),
                resource,
                [Event(*ids, each.name, each.time_unix_nano, _attributes(each.attributes)) for each in span.events],
                [(_id(link.trace_id, 16), _id(link.span_id, 8)) for link in span.links],
                span.dropped_attributes_count > 0,
            )


def events_in(request: ExportLogsServiceRequest) -> Iterator[Event]:
    _refuse_many(len(scope.log_records) for sender in request.resource_logs for scope in sender.scope_logs)
    for log in (log for sender in request.resource_logs for scope in sender.scope_logs for log in scope.log_records):
        attributes = _attributes(log.attributes)
        name, at = log.event_name or str(attributes.get("event.name")), log.time_unix_nano
        ids = _id(log.trace_id, 16), _id(log.span_id, 8)
        yield Event(*ids, name, at or log.observed_time_unix_nano, attributes, _value(log.body))


def _refuse_many(counts: Iterable[int]) -> None:
    if sum(counts) > MOST_RECORDS:
        raise TooLarge(f"The body holds over {MOST_RECORDS:,} spans or log records. Send smaller batches.")


def _id(raw: bytes, length: int) -> str:
    return raw.hex() if len(raw) == length and any(raw) else ""


def _attributes(pairs: Iterable[Any]) -> Attributes:
    return {_value_text(pair.key): _value(pair.value) for pair in pairs}


def _value_text(text: str) -> str:
    return text.replace("\x00", "\ufffd")


def _value(value: Any) -> Any:
    match kind := value.WhichOneof("value"):
        case "string_value":
            return _value_text(value.string_value)
        case "array_value":
            return [_value(each) for each in value.array_value.values]
        case "kvlist_value":
            return _attributes(value.kvlist_value.values)
        case "bytes_value":
            return base64.b64encode(value.bytes_value).decode()
        case "double_value":
            return value.double_value if math.isfinite(value.double_value) else None
    return getattr(value, kind) if kind else None
