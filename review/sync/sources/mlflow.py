"""MLflow 3. A project is an experiment, and a score an assessment."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import orjson

from judgegov.base.errors import Refused
from review.imports.formats.tools import mlflow
from review.sync.connection import Missing, Rejected, segment
from review.sync.sources.base import Json, Listing, Score, Sighting, Source, Trace, sighting_of

TRACES, PAGE = "/api/3.0/mlflow/traces", 250
_READ = ("mlflow.spanInputs", "mlflow.spanOutputs", "mlflow.spanType")


class MLflow(Source):
    title, format = "MLflow", mlflow.TRACES
    in_database: Collection[str] = ()  # Of the traces that were last listed.

    def find_project(self, name: str) -> str:
        wanted = name or "0"
        ways = [("get-by-name", "experiment_name"), *([("get", "experiment_id")] if wanted.isdecimal() else [])]
        for route, parameter in reversed(ways):
            with suppress(Missing):
                found = self.connection.get(f"/api/2.0/mlflow/experiments/{route}", **{parameter: wanted})
                return found["experiment"]["experiment_id"]
        raise Refused(f"No MLflow at this address has the experiment “{wanted}”.", field="project")

    def newest(self, count: int) -> list[str]:
        try:
            return [info["trace_id"] for info in self._search([], "DESC", count).get("traces", ())]
        except Missing:
            raise Refused("This MLflow has no API for traces. It takes version 3.", field="url") from None
        except Rejected:
            raise Refused("MLflow does not accept this filter. Try: tags.team = 'shop'", field="filter") from None

    def listing(self, since: datetime, until: datetime, cursor: str) -> Listing:
        first, last = (int(at.timestamp() * 1000) for at in (since, until))
        # Its cursors are offsets, so new traces must come last.
        page = self._search([f"timestamp_ms >= {first}", f"timestamp_ms <= {last}"], "ASC", PAGE, cursor)
        finished = filter(_is_finished, page.get("traces", ()))
        sightings = [each for info in finished for each in (Sighting(info["trace_id"]), *_scores(info))]
        return Listing(sightings, page.get("next_page_token", ""))

    def _search(self, conditions: list[str], order: str, count: int, cursor: str = "") -> Json:
        where = {"type": "MLFLOW_EXPERIMENT", "mlflow_experiment": {"experiment_id": self.project_id}}
        asked = {"locations": [where], "max_results": count, "order_by": [f"timestamp_ms {order}"]}
        asked |= {"filter": " AND ".join(filter(None, [*conditions, self.filter])), "page_token": cursor}
        page = self.connection.send("POST", f"{TRACES}/search", asked)
        self.in_database = {info["trace_id"] for info in page.get("traces", ()) if _has_spans_in_database(info)}
        return page

    def fetch(self, trace_ids: Sequence[str]) -> list[Trace]:
        """One trace whose spans are an artifact would fail a whole batch, so those come one by one."""
        items = {}
        if together := [each for each in trace_ids if each in self.in_database]:
            for each in self.connection.get(f"{TRACES}/batchGet", trace_ids=together).get("traces", ()):
                spans = list(map(_as_in_files, each.get("spans", ())))
                items[each["trace_info"]["trace_id"]] = _item(each["trace_info"], spans)
        for trace_id in (each for each in trace_ids if each not in items):
            with suppress(Missing):
                items[trace_id] = _item(self._info(trace_id), self._spans(trace_id))
        return [
            Trace(trace_id, datetime.fromisoformat(item["info"]["request_time"]), item, list(_scores(item["info"])))
            for trace_id, item in items.items()
            if _is_finished(item["info"])
        ]

    def _spans(self, trace_id: str) -> list[Json]:
        try:
            return self.connection.get("/ajax-api/2.0/mlflow/get-trace-artifact", request_id=trace_id)["spans"]
        except Missing:
            return []

    def _info(self, trace_id: str) -> Json:
        return self.connection.get(f"{TRACES}/{segment(trace_id)}")["trace"]["trace_info"]

    def write(self, trace_id: str, at: datetime, scores: Sequence[Score], removed: Sequence[str]) -> None:
        """Making an assessment twice fails, so this looks first."""
        there = {each["assessment_id"] for each in self._info(trace_id).get("assessments", ())}
        path = f"{TRACES}/{segment(trace_id)}/assessments"
        for score_id in there.intersection(removed):
            self.connection.send("DELETE", f"{path}/{score_id}")
        for score in scores:
            assessment = {
                "assessment_id": score.id,
                "trace_id": trace_id,
                "assessment_name": score.name,
                "source": {"source_type": "HUMAN" if score.by_people else "CODE", "source_id": "judgegov"},
                "feedback": {"value": score.value},
                "rationale": score.comment,
            }
            if score.id in there:
                change = {"assessment": assessment, "update_mask": "feedback,rationale"}
                self.connection.send("PATCH", f"{path}/{score.id}", change)
            else:
                self.connection.send("POST", path, {"assessment": assessment})

    @staticmethod
    def page_of(project_id: str, trace_id: str) -> str:
        return f"/#/experiments/{segment(project_id)}/traces?selectedEvaluationId={segment(trace_id)}"


def _is_finished(info: Json) -> bool:
    return info.get("state") != "IN_PROGRESS"


def _has_spans_in_database(info: Json) -> bool:
    return info.get("tags", {}).get("mlflow.trace.spansLocation") == "TRACKING_STORE"


def _item(info: Json, spans: list[Json]) -> Json:
    """A trace without spans is read from its summary, unless MLflow has cut that short."""
    kept, texts = info.get("trace_metadata", {}), {}
    for part, name in {"request": "mlflow.traceInputs", "response": "mlflow.traceOutputs"}.items():
        texts[part] = kept.get(name) or info.get(f"{part}_preview")
    if spans or not all(text and not text.endswith("...") for text in texts.values()):
        return {"info": info, "data": {"spans": spans}}
    root = {"attributes": {"mlflow.spanInputs": texts["request"], "mlflow.spanOutputs": texts["response"]}}
    return {"info": info, "data": {"spans": [root]}}


def _scores(info: Json) -> Iterator[Sighting]:
    for each in info.get("assessments", ()):
        score = Score(each["assessment_id"], each["assessment_name"], each.get("feedback", {}).get("value"))
        yield sighting_of(info["trace_id"], score, [each.get("last_update_time"), each.get("valid")])


def _as_in_files(span: Json) -> Json:
    """The API gives OpenTelemetry's typed values, where a file holds JSON in a string."""
    read = (each for each in span.get("attributes", ()) if each["key"] in _READ)
    attributes = {each["key"]: orjson.dumps(_plain(each.get("value", {}))).decode() for each in read}
    return {"parent_span_id": span.get("parent_span_id"), "attributes": attributes}


def _plain(typed: Json) -> Any:
    if "kvlist_value" in typed:
        return {each["key"]: _plain(each.get("value", {})) for each in typed["kvlist_value"].get("values", ())}
    if "array_value" in typed:
        return list(map(_plain, typed["array_value"].get("values", ())))
    return int(typed["int_value"]) if "int_value" in typed else next(iter(typed.values()), None)
