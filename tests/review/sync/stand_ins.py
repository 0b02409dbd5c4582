"""MLflow and Langfuse on loopback.

MLflow's answers are the recorded ones (record_mlflow.py), with other ids and values. Langfuse's were never seen from a
server: test_langfuse_types.py holds them, and our requests, against the types in Langfuse's own clients.
"""

import json
import re
import threading
from base64 import b64encode
from copy import deepcopy
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

KEY = "pk-lf-public:sk-lf-secret"
RECORDED = json.loads((Path(__file__).with_name("recorded") / "mlflow.json").read_text())
ANSWER = "Yes, for two hours."


def now():
    return datetime.now(UTC)


class Tool:
    """`fault(method, path)` may give the answer in its place. `fault_after` does once the work is done.

    A trace's `error_in` is the kind of its step that ended in an error.
    """

    def __init__(self):
        self.traces, self.requests, self.numbers = {}, [], count()
        self.fault = self.fault_after = lambda method, path: None
        self.page_size = 1000
        tool = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

            def answer(self):
                address, sent = urlsplit(self.path), self.rfile.read(int(self.headers.get("content-length", 0)))
                request = self.command, unquote(address.path), parse_qs(address.query), json.loads(sent or "null")
                status, body, *headers = tool.handle(self.headers.get("authorization"), *request)
                content = json.dumps(body).encode()
                self.send_response(status)
                for name, value in {"content-length": len(content), **dict(*headers)}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

            do_GET = do_POST = do_PATCH = do_DELETE = answer

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()

    def handle(self, authorization, method, path, query, body):
        self.requests.append((method, path, query, body))
        if authorization != f"Basic {b64encode(KEY.encode()).decode()}":
            return 401, {"message": f"Bad key {authorization}"}
        if fault := self.fault(method, path):
            return fault
        answer = self.route(method, path, query, body)
        return self.fault_after(method, path) or answer

    def add(self, number, *, age=timedelta(minutes=1), answer=ANSWER, tag="shop", **scores):
        trace_id = self.id_of(number)
        about = {"at": now() - age, "question": f"Is lot {number} free?", "answer": answer, "tag": tag}
        self.traces[trace_id] = about | {"id": trace_id, "scores": {}}
        for name, value in scores.items():
            self.score(number, name, value, at=about["at"])
        return trace_id

    def score(self, number, name, value, *, by="judge", at=None):
        """A second one of this name and author changes the first, and keeps its time."""
        scores = self.traces[self.id_of(number)]["scores"]
        first = scores.setdefault(key := f"s{number}-{name}-{by}", {"at": at or now(), "comment": "So it seems."})
        first |= {"id": key, "name": name, "value": value, "by": by, "changed": now()}

    def own_scores(self, trace_id):
        return [each for each in self.traces[trace_id]["scores"].values() if each["name"].startswith("judgegov.")]

    def ours(self, trace_id):
        return sorted((each["name"], each["value"]) for each in self.own_scores(trace_id))

    def page(self, rows, start, size):
        end = start + min(size, self.page_size)
        return rows[start:end], str(end) if end < len(rows) else None


def recorded(name):
    return RECORDED[name]["status"], deepcopy(RECORDED[name]["body"])


class MLflow(Tool):
    """A trace's `spans` says that they are an artifact, or with None that it has none."""

    tool, project, shop_only, people = "mlflow", "shop", "tags.team = 'shop'", "human"
    SOURCES = {"judge": "LLM_JUDGE", "person": "HUMAN", "program": "CODE"}

    def id_of(self, number):
        return f"tr-{number + 1:032x}"

    def route(self, method, path, query, body):
        if path.startswith("/api/2.0/mlflow/experiments/get"):
            return recorded("experiment" if query.get("experiment_name") == ["shop"] else "no experiment")
        path = path.removeprefix("/api/3.0/mlflow/traces/")
        if path == "search":
            return self.search(body)
        if path.endswith("get-trace-artifact"):
            return recorded("artifact" if self.traces[query["request_id"][0]]["spans"] else "no artifact")
        if path == "batchGet" and any("spans" in self.traces.get(each, ()) for each in query["trace_ids"]):
            return recorded("spans elsewhere")
        if path == "batchGet":
            return 200, {"traces": [self.whole(self.traces[x]) for x in query["trace_ids"] if x in self.traces]}
        trace_id, *rest = path.split("/")
        if trace_id not in self.traces:
            return recorded("no trace")
        if not rest:
            return 200, {"trace": {"trace_info": self.info(self.traces[trace_id])}}
        return self.write(method, self.traces[trace_id]["scores"], rest[-1], body)

    def write(self, method, scores, last, body):
        if method == "DELETE":
            del scores[last]
            return recorded("delete")
        given = body["assessment"]
        key = given.get("assessment_id") or f"a-{next(self.numbers)}"
        if method == "POST" and key in scores:
            return recorded("create again")
        by = next(name for name, kind in self.SOURCES.items() if kind == given["source"]["source_type"])
        said = {"name": given["assessment_name"], "value": given["feedback"]["value"], "comment": given["rationale"]}
        scores[key] = said | {"id": key, "by": by, "at": now(), "changed": now()}
        return recorded("create" if method == "POST" else "update")

    def search(self, body):
        found = sorted(self.traces.values(), key=lambda each: each["at"], reverse="DESC" in body["order_by"][0])
        for condition in filter(None, body["filter"].split(" AND ")):
            if bound := re.fullmatch(r"timestamp_ms ([<>])= (\d+)", condition):
                sign = 1 if bound[1] == ">" else -1
                found = [each for each in found if sign * (int(each["at"].timestamp() * 1000) - int(bound[2])) >= 0]
            elif tag := re.fullmatch(r"tags.team = '(.*)'", condition):
                found = [each for each in found if each["tag"] == tag[1]]
            else:
                return recorded("bad filter")
        rows, token = self.page(found, int(body["page_token"] or 0), body["max_results"])
        if not rows:
            return recorded("empty search")
        return 200, {"traces": list(map(self.info, rows))} | ({"next_page_token": token} if token else {})

    def info(self, trace):
        [info] = recorded("search")[1]["traces"]
        assessments = [
            info["assessments"][0]
            | {"assessment_id": each["id"], "assessment_name": each["name"], "trace_id": trace["id"]}
            | {"source": {"source_type": self.SOURCES[each["by"]], "source_id": each["by"]}}
            | {"feedback": {"value": each["value"]}, "rationale": each["comment"]}
            | {"last_update_time": each["changed"].isoformat()}
            for each in trace["scores"].values()
        ]
        about = {"trace_id": trace["id"], "request_time": trace["at"].isoformat(), "assessments": assessments}
        about |= {"tags": {}} if "spans" in trace else {}
        state = "IN_PROGRESS" if trace["answer"] is None else "ERROR" if "error_in" in trace else "OK"
        return info | about | {"state": state}

    def whole(self, trace):
        spans = json.dumps(RECORDED["traces"]["body"]["traces"][0]["spans"])
        spans = spans.replace("Is lot 0 free?", trace["question"]).replace(f'"{ANSWER}"', json.dumps(trace["answer"]))
        return {"trace_info": self.info(trace), "spans": json.loads(spans)}


class Langfuse(Tool):
    tool, project, shop_only, people = "langfuse", "", "tag=shop", "annotation"
    SOURCES = {"judge": "EVAL", "person": "ANNOTATION", "program": "API", "prefill": "ANNOTATION"}

    def __init__(self, version):
        super().__init__()
        self.version = version

    def id_of(self, number):
        return f"{number + 1:032x}"

    def route(self, method, path, query, body):
        path, one = path.removeprefix("/api/public/"), {name: values[0] for name, values in query.items()}
        match self.version, method, path.split("/"):
            case _, "GET", ["projects"]:
                owner = {"id": "o1", "name": "Shop"}
                return 200, {"data": [{"id": "p1", "name": "shop", "organization": owner, "metadata": {}}]}
            case _, "DELETE", ["scores", score_id]:
                for trace in self.traces.values():
                    trace["scores"] = {key: each for key, each in trace["scores"].items() if each["id"] != score_id}
                return 202, {}
            case 3, "GET", ["traces"]:
                found = self.within(self.traces.values(), one.get("fromTimestamp"), one.get("toTimestamp"))
                found = [each for each in found if one.get("tags", each["tag"]) == each["tag"]]
                return self.numbered(found[:: -1 if "asc" in one["orderBy"] else 1], one, self.trace)
            case 3, "GET", ["traces", trace_id] if trace_id in self.traces:
                trace = self.traces[trace_id]
                scores = [self.old_score(each | {"trace": trace_id}) for each in trace["scores"].values()]
                said = {"input": trace["question"], "output": trace["answer"]}
                steps = [self.old_observation(trace, kind) for kind in ("SPAN", "GENERATION") if "error_in" in trace]
                return 200, self.trace(trace) | said | {"scores": scores, "observations": steps}
            case 3, "GET", ["v2", "scores"]:
                return self.numbered(self.scores(one), one, self.old_score)
            case 3, "POST", ["ingestion"]:
                for event in body["batch"]:
                    self.store(event["body"], event["timestamp"])
                return 207, {"successes": [{"id": each["id"], "status": 201} for each in body["batch"]], "errors": []}
            case 4, "GET", ["v2", "observations"]:
                return self.observations(one)
            case 4, "GET", ["v3", "scores"]:
                rows, cursor = self.page(self.scores(one), int(one.get("cursor", 0)), int(one["limit"]))
                shown = [self.new_score(each, one["fields"]) for each in rows]
                return 200, {"data": shown, "meta": {"limit": int(one["limit"]), "cursor": cursor}}
            case 4, "POST", ["scores"]:
                for score in body:
                    self.store(score, score.get("timestamp"))
                return 202, {"message": "Accepted"}
        return 404, {"message": "Not found"}

    def store(self, body, at):
        at = datetime.fromisoformat(at) if at else now()
        score = {"id": body["id"], "name": body["name"], "value": body["value"], "comment": body["comment"]}
        if trace := self.traces.get(body["traceId"]):
            trace["scores"][body["id"], body["name"], at] = score | {"by": "program", "at": at, "changed": now()}

    def within(self, rows, since, until):
        """Newest first."""
        since, until = datetime.fromisoformat(since or "2020-01-01T00:00Z"), until and datetime.fromisoformat(until)
        found = (each for each in rows if since <= each["at"] and (not until or each["at"] < until))
        return sorted(found, key=lambda each: each["at"], reverse=True)

    def scores(self, one):
        ids = one["traceId"].split(",") if "traceId" in one else self.traces
        rows = (each | {"trace": x} for x in ids if x in self.traces for each in self.traces[x]["scores"].values())
        return self.within(rows, one.get("fromTimestamp"), one.get("toTimestamp"))

    def numbered(self, rows, one, shown):
        number, size = int(one["page"]), min(int(one["limit"]), self.page_size)
        meta = {"page": number, "limit": size, "totalItems": len(rows), "totalPages": -(-len(rows) // size)}
        return 200, {"data": list(map(shown, rows[(number - 1) * size : number * size])), "meta": meta}

    def trace(self, trace):
        about = {"id": trace["id"], "timestamp": trace["at"].isoformat(), "name": "support", "tags": [trace["tag"]]}
        about |= {"public": False, "environment": "default", "htmlPath": f"/project/p1/traces/{trace['id']}"}
        return about | {"latency": 0.1, "totalCost": 0, "observations": [], "scores": []}

    def any_score(self, score):
        value, at = score["value"], score["at"].isoformat()
        kind = "BOOLEAN" if isinstance(value, bool) else "CATEGORICAL" if isinstance(value, str) else "NUMERIC"
        about = {"id": score["id"], "name": score["name"], "source": self.SOURCES[score["by"]], "dataType": kind}
        times = {"timestamp": at, "createdAt": at, "updatedAt": score["changed"].isoformat()}
        return about | times | {"value": value, "environment": "default"}

    def author(self, score):
        return {"authorUserId": "person" if score["by"] == "person" else None}

    def old_score(self, score):
        value, shown = score["value"], self.any_score(score) | self.author(score)
        if shown["dataType"] != "NUMERIC":
            shown |= {"value": 0 if isinstance(value, str) else int(value), "stringValue": str(value)}
        return shown | {"traceId": score["trace"], "comment": score["comment"], "metadata": {}}

    def new_score(self, score, fields):
        groups = {"details": {"comment": score["comment"]}, "annotation": self.author(score)}
        groups["subject"] = {"subject": {"kind": "trace", "id": score["trace"]}}
        return self.any_score(score) | {"projectId": "p1"} | chosen(groups, fields)

    def observations(self, one):
        wanted = {each["column"]: each["value"] for each in json.loads(one.get("filter", "[]"))}
        traces = (self.traces[each] for each in wanted.get("traceId", self.traces) if each in self.traces)
        found = self.within(traces, one.get("fromStartTime"), one.get("toStartTime"))
        found = [each for each in found if set(wanted.get("tags", ())) <= {each["tag"]}]
        kinds = ["SPAN"] if one.get("isRootObservation") else [one["type"]] if "type" in one else ["SPAN", "GENERATION"]
        steps = [(trace, kind) for trace in found for kind in kinds]
        rows, cursor = self.page(steps, int(one.get("cursor", 0)), int(one["limit"]))
        return 200, {"data": [self.observation(*each, one["fields"]) for each in rows], "meta": {"cursor": cursor}}

    def old_observation(self, trace, kind):
        return self.observation(trace, kind, "core,basic,model")

    def observation(self, trace, kind, fields):
        at, is_root = trace["at"].isoformat(), kind == "SPAN"
        level = "ERROR" if trace.get("error_in") == kind else "DEFAULT"
        core = {"id": f"{kind}-{trace['id']}", "traceId": trace["id"], "projectId": "p1", "type": kind}
        core |= {"startTime": at, "endTime": None if trace["answer"] is None else at}
        core |= {"parentObservationId": None if is_root else f"SPAN-{trace['id']}"}
        groups = {
            "core": {},
            "basic": {"name": "answer", "level": level, "environment": "default", "isRootObservation": is_root},
            "io": {"input": json.dumps(trace["question"]), "output": json.dumps(trace["answer"])},
            "metadata": {"metadata": {}},
            "model": {"model": None if is_root else "gpt-4o"},
            "trace_context": {"tags": [trace["tag"]], "traceName": "support"},
        }
        return core | chosen(groups, fields)


def chosen(groups, fields):
    return {name: value for group in fields.split(",") for name, value in groups[group].items()}
