"""Record again what a real MLflow answers. The stand-in is made of these answers.

MLFLOW_DISABLE_TELEMETRY=true uvx mlflow server --port 5000 --backend-store-uri sqlite:///scratch.db
uv run python -m tests.review.sync.record_mlflow http://127.0.0.1:5000
"""

import json
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import httpx

from tests.review.sync import mlflow_scene as scene

RECORDED = Path(__file__).with_name("recorded") / "mlflow.json"
AT = datetime(2026, 3, 1, 10, tzinfo=UTC)


def record(server):
    answers = {"version": server.get("/version").text}

    def keep(name, method, path, **request):
        answer = server.request(method, f"/api/{path}", **request)
        answers[name] = {"status": answer.status_code, "body": answer.json()}

    experiment = scene.experiment_named(server, name := f"shop-{int(time.time())}")
    scene.fill(server, experiment, range(2), AT)
    trace = scene.trace_id(experiment, 0)
    keep("experiment", "GET", "2.0/mlflow/experiments/get-by-name", params={"experiment_name": name})
    keep("no experiment", "GET", "2.0/mlflow/experiments/get-by-name", params={"experiment_name": "none"})
    where = {"locations": [{"type": "MLFLOW_EXPERIMENT", "mlflow_experiment": {"experiment_id": experiment}}]}
    keep(
        "search", "POST", "3.0/mlflow/traces/search", json=where | {"max_results": 1, "order_by": ["timestamp_ms ASC"]}
    )
    keep("empty search", "POST", "3.0/mlflow/traces/search", json=where | {"filter": "timestamp_ms < 1"})
    keep("bad filter", "POST", "3.0/mlflow/traces/search", json=where | {"filter": "colour = 'red'"})
    keep("traces", "GET", "3.0/mlflow/traces/batchGet", params={"trace_ids": [trace]})
    keep("no trace", "GET", "3.0/mlflow/traces/tr-none")
    own, given = f"3.0/mlflow/traces/{trace}/assessments", scene.assessment("own", "pass", "HUMAN", AT)
    body = {"assessment": given | {"assessment_id": "a-own", "trace_id": trace}}
    keep("create", "POST", own, json=body)
    keep("create again", "POST", own, json=body)
    answers["create again"]["body"].pop("message")  # It quotes the server's SQL.
    keep("update", "PATCH", f"{own}/a-own", json=body | {"update_mask": "feedback,rationale"})
    keep("trace", "GET", f"3.0/mlflow/traces/{trace}")
    keep("delete", "DELETE", f"{own}/a-own")

    [info] = answers["search"]["body"]["traces"]
    bare = {name: info[name] for name in ("trace_location", "request_time", "state")} | {"trace_id": f"{trace}0"}
    server.post("/api/3.0/mlflow/traces", json={"trace": {"trace_info": bare}}).raise_for_status()
    keep("spans elsewhere", "GET", "3.0/mlflow/traces/batchGet", params={"trace_ids": [trace, bare["trace_id"]]})
    for name, trace_id in {"artifact": trace, "no artifact": bare["trace_id"]}.items():
        answer = server.get("/ajax-api/2.0/mlflow/get-trace-artifact", params={"request_id": trace_id})
        answers[name] = {"status": answer.status_code, "body": answer.json()}
    return answers


if __name__ == "__main__":
    with httpx.Client(base_url=sys.argv[1], timeout=60, trust_env=False) as client:
        RECORDED.write_text(json.dumps(record(client), indent=1) + "\n")
