"""Langfuse. Version 4 and Cloud list observations by cursor, and version 3 lists traces by page number."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import Any
from uuid import uuid4

import orjson

from judgegov.base.errors import Refused
from review.imports.formats.tools import langfuse
from review.sync.connection import Missing, Rejected, Unavailable, segment
from review.sync.sources.base import Json, Listing, Score, Sighting, Source, Trace, sighting_of

API = "/api/public"
OBSERVATIONS, SCORES = f"{API}/v2/observations", f"{API}/v3/scores"
PAGE, OBSERVATIONS_A_PAGE = 100, 1000
Page = tuple[list[Json], str]


class Langfuse(Source):
    title, format = "Langfuse", langfuse.TRACES

    def find_project(self, name: str) -> str:
        """A key belongs to one project, so the name only confirms it."""
        projects = self.connection.get(f"{API}/projects")["data"]
        if found := [each["id"] for each in projects if name in ("", each["id"], each["name"])]:
            return found[0]
        raise Refused(f"This key is not one of the project “{name}”.", field="project")

    @cached_property
    def api(self) -> "Version3 | Version4":
        """Asked anew at each run, since a server may be upgraded."""
        try:
            self.connection.get(OBSERVATIONS, limit=1, fields="core")
        except Missing:
            return Version3(self)
        return Version4(self)

    @cached_property
    def wanted(self) -> dict[str, list[str]]:
        wanted: dict[str, list[str]] = {"name": [], "environment": [], "tag": []}
        for condition in filter(str.strip, self.filter.split(",")):
            key, _, value = map(str.strip, condition.partition("="))
            if key not in wanted or not value or (key == "name" and wanted[key]):
                raise Refused("A filter looks like: name=support, environment=production, tag=shop", field="filter")
            wanted[key].append(value)
        return wanted

    def newest(self, count: int) -> list[str]:
        return self.api.traces(None, None, "", count)[0]

    def listing(self, since: datetime, until: datetime, cursor: str) -> Listing:
        """First the traces, then the scores, which have times of their own."""
        stage, _, place = cursor.partition(" ")
        traces, scores = (f"{self.api.version}-{name}" for name in ("traces", "scores"))
        if stage != scores:
            ids, place = self.api.traces(since.isoformat(), until.isoformat(), place if stage == traces else "")
            return Listing(list(map(Sighting, ids)), f"{traces} {place}" if place else scores)
        found, place = self.api.scores(place, fromTimestamp=since.isoformat(), toTimestamp=until.isoformat())
        return Listing(_sightings(found), place and f"{scores} {place}")

    def fetch(self, trace_ids: Sequence[str]) -> list[Trace]:
        return [
            Trace(item["id"], datetime.fromisoformat(item["timestamp"]), item, _sightings(item["scores"]))
            for item in self.api.whole(trace_ids)
        ]

    def write(self, trace_id: str, at: datetime, scores: Sequence[Score], removed: Sequence[str]) -> None:
        """Only a score of the same id, name and time replaces another, so each has its trace's time."""
        for score_id in removed:
            with suppress(Missing):
                self.connection.send("DELETE", f"{API}/scores/{score_id}")
        bodies = [
            {"id": each.id, "traceId": trace_id, "name": each.name, "value": each.value, "comment": each.comment}
            | {"dataType": "CATEGORICAL" if isinstance(each.value, str) else "NUMERIC"}
            for each in scores
        ]
        errors = self.api.create(bodies, at.isoformat()) if bodies else []
        if any(each.get("status", 400) >= 500 for each in errors):
            raise Unavailable("Langfuse could not store a score.")
        if errors:
            raise Rejected("Langfuse does not accept a score.")

    @staticmethod
    def page_of(project_id: str, trace_id: str) -> str:
        return f"/project/{segment(project_id)}/traces/{segment(trace_id)}"


class Version3:
    version = 3

    def __init__(self, source: Langfuse) -> None:
        self.source, self.connection = source, source.connection

    def _page(self, path: str, cursor: str, **query: Any) -> Page:
        page = self.connection.get(path, page=(number := int(cursor or 1)), **query)
        return page["data"], str(number + 1) if number < page["meta"]["totalPages"] else ""

    def traces(self, since: str | None, until: str | None, cursor: str, count: int = PAGE) -> tuple[list[str], str]:
        wanted, order = self.source.wanted, "timestamp.asc" if since else "timestamp.desc"
        query = {"name": wanted["name"], "environment": wanted["environment"], "tags": wanted["tag"]}
        window = {"fromTimestamp": since, "toTimestamp": until, "orderBy": order}
        found, cursor = self._page(f"{API}/traces", cursor, limit=count, fields="core", **query, **window)
        return [each["id"] for each in found], cursor

    def scores(self, cursor: str, **query: Any) -> Page:
        return self._page(f"{API}/v2/scores", cursor, limit=PAGE, **query)

    def whole(self, trace_ids: Sequence[str]) -> Iterator[Json]:
        for trace_id in trace_ids:
            with suppress(Missing):
                trace = self.connection.get(f"{API}/traces/{segment(trace_id)}")
                # Nothing says that a trace has ended, but that it has an answer or a score.
                if trace.get("output") is not None or trace["scores"]:
                    yield trace

    def create(self, bodies: list[Json], at: str) -> list[Json]:
        """Only this route takes a score's time."""
        events = [{"id": str(uuid4()), "type": "score-create", "timestamp": at, "body": body} for body in bodies]
        return self.connection.send("POST", f"{API}/ingestion", {"batch": events}).get("errors", [])


class Version4:
    version = 4

    def __init__(self, source: Langfuse) -> None:
        self.source, self.connection = source, source.connection

    def _page(self, path: str, cursor: str, **query: Any) -> Page:
        page = self.connection.get(path, cursor=cursor, **query)
        return page["data"], page["meta"].get("cursor") or ""

    def _all(self, path: str, **query: Any) -> Iterator[Json]:
        found, cursor = self._page(path, "", **query)
        yield from found
        while cursor:
            found, cursor = self._page(path, cursor, **query)
            yield from found

    def traces(
        self, since: str | None, until: str | None, cursor: str, count: int = OBSERVATIONS_A_PAGE
    ) -> tuple[list[str], str]:
        wanted = self.source.wanted
        conditions = [_condition("stringOptions", "traceName", "any of", wanted["name"])] if wanted["name"] else []
        conditions += [_condition("arrayOptions", "tags", "all of", wanted["tag"])] if wanted["tag"] else []
        query = {"environment": wanted["environment"], "filter": _json(conditions) if conditions else None}
        window = {"fromStartTime": since, "toStartTime": until, "isRootObservation": True}
        found, cursor = self._page(OBSERVATIONS, cursor, limit=count, fields="core", **query, **window)
        return list(dict.fromkeys(each["traceId"] for each in found if each.get("traceId"))), cursor

    def scores(self, cursor: str, **query: Any) -> Page:
        return self._page(SCORES, cursor, limit=PAGE, fields="subject", **query)

    def whole(self, trace_ids: Sequence[str]) -> Iterator[Json]:
        theirs = {"filter": _json([_condition("stringOptions", "traceId", "any of", trace_ids)])}
        theirs["limit"] = str(OBSERVATIONS_A_PAGE)
        roots, calls, scores = defaultdict(list), defaultdict(list), defaultdict(list)
        shown = "core,basic,io,metadata,trace_context"
        for each in self._all(OBSERVATIONS, fields=shown, isRootObservation=True, **theirs):
            roots[each["traceId"]].append(each)
        for each in self._all(OBSERVATIONS, fields="core,basic,model", type="GENERATION", **theirs):
            calls[each["traceId"]].append(each)
        for each in self._all(SCORES, limit=PAGE, fields="details,subject,annotation", traceId=",".join(trace_ids)):
            scores[_trace_of(each)].append(each)
        for trace_id in filter(roots.get, trace_ids):
            root = min(roots[trace_id], key=lambda each: (bool(each.get("parentObservationId")), each["startTime"]))
            if root.get("endTime") or root["type"] == "EVENT":
                about = {"id": trace_id, "traceId": None, "timestamp": root["startTime"]}
                yield root | about | {"observations": calls[trace_id], "scores": scores[trace_id]}

    def create(self, bodies: list[Json], at: str) -> list[Json]:
        scores = [body | {"timestamp": at} for body in bodies]
        return self.connection.send("POST", f"{API}/scores", scores).get("errors", [])


def _condition(kind: str, column: str, operator: str, values: Sequence[str]) -> Json:
    return {"type": kind, "column": column, "operator": operator, "value": list(values)}


def _json(value: Any) -> str:
    return orjson.dumps(value).decode()


def _trace_of(score: Json) -> str | None:
    return langfuse.Score.model_validate(score).trace_id


def _sightings(scores: list[Json]) -> list[Sighting]:
    """Scores of sessions and experiments belong to no trace."""
    return [
        sighting_of(trace_id, Score(each["id"], each["name"], _value_of(each)), each.get("updatedAt"))
        for each in scores
        if (trace_id := _trace_of(each))
    ]


def _value_of(score: Json) -> Any:
    return score.get("stringValue") or score.get("value")
