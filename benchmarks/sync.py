"""Pull thousands of traces through a kill half way, and push a rating back.

    MLFLOW_DISABLE_TELEMETRY=true uvx mlflow server --port 5000 --backend-store-uri sqlite:///scratch.db
    uv run python -m benchmarks.sync --mlflow http://127.0.0.1:5000
    uv run python -m benchmarks.sync --langfuse 4

MLflow is a real server, which gets an experiment for this. Langfuse is the tests' stand-in.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import click
import psutil
import psycopg

from benchmarks.ours import MANAGE
from benchmarks.timing import client, say
from judgegov.runtime.home import DATABASE_NAME, DATABASE_ROLE
from judgegov.runtime.postgres import Cluster
from tests.review.sync import mlflow_scene, stand_ins

RUN = ("sync", "run", "tool", "--workspace", "shop", "--json")
# The first rater changes their mind before the second has rated.
RATE = """
from judgegov.base.access.models import Workspace
from review.cases.records import LabelRecord
from review.rating.actions import submit_rating
from tests import builders
ws = Workspace.objects.get()
first, second = builders.member(ws, "reviewer"), builders.member(ws, "reviewer")
rating = builders.rate_next(first, ws, "pass")
answer = LabelRecord(rater="first", verdict="fail")
submit_rating(actor=first, workspace=ws, seat_id=rating.seat_id, answer=answer, amend=True)
assert builders.rate_next(second, ws, "fail").review_id == rating.review_id
print(rating.review.case.external_id)
"""


@click.command()
@click.option("--mlflow", metavar="URL")
@click.option("--langfuse", type=click.Choice(["3", "4"]))
@click.option("--traces", default=5000, show_default=True)
def main(mlflow: str | None, langfuse: str | None, traces: int) -> None:
    if mlflow:
        with client(mlflow) as server:
            where = ["--tool", "mlflow", "--url", mlflow, "--project", _experiment(server, traces)]
            measure(where, traces, lambda trace_id: _assessments(server, trace_id))
    else:
        with stand_ins.Langfuse(int(langfuse or 4)) as tool:
            for number in range(traces):
                tool.add(number, **mlflow_scene.scores_of(number))
            os.environ.update(TOOL_KEY=stand_ins.KEY, JUDGEGOV_JUDGE_KEYS="TOOL_KEY@127.0.0.1")
            measure(["--tool", "langfuse", "--url", tool.url, "--key-variable", "TOOL_KEY"], traces, tool.ours)


def _experiment(server: Any, traces: int) -> str:
    """One from an earlier run is used again."""
    name = f"judgegov-benchmark-{traces}"
    found = server.post("/api/2.0/mlflow/experiments/search", json={"filter": f"name = '{name}'", "max_results": 1})
    if not found.json().get("experiments"):
        say("Filling MLflow")
        experiment, first_at = mlflow_scene.experiment_named(server, name), datetime.now(UTC) - timedelta(days=1)
        for start in range(0, traces, 250):
            mlflow_scene.fill(server, experiment, range(start, min(start + 250, traces)), first_at)
    return name


def _assessments(server: Any, trace_id: str) -> list[tuple[str, Any]]:
    found = server.get(f"/api/3.0/mlflow/traces/{trace_id}").json()["trace"]["trace_info"]["assessments"]
    named = ((each["assessment_name"], each["feedback"]["value"]) for each in found)
    return sorted(each for each in named if each[0].startswith("judgegov."))


def measure(where: list[str], traces: int, ours: Callable[[str], Any]) -> None:
    with tempfile.TemporaryDirectory() as folder, (cluster := Cluster(Path(folder) / "home")).in_use():
        os.environ["JUDGEGOV_HOME"] = str(cluster.folder)
        _command("workspace", "create", "shop", "--kind", "pointwise")
        _command("sync", "add", "tool", "--workspace", "shop", "--push", *where)
        database = psycopg.connect(host=str(cluster.sockets), user=DATABASE_ROLE, dbname=DATABASE_NAME, autocommit=True)

        def count(table: str) -> int:
            return database.execute(f"SELECT count(*) FROM {table}").fetchall()[0][0]

        for kill_at in (traces // 2, None):
            start, megabytes = time.perf_counter(), {}
            process = psutil.Popen([sys.executable, str(MANAGE), *RUN], stdout=subprocess.DEVNULL)
            while process.poll() is None:
                cases = count("cases_case")
                with suppress(psutil.Error):
                    if cases and (memory := process.memory_info().rss):
                        megabytes[cases // 500 * 500] = round(memory / 2**20)
                if kill_at and cases >= kill_at:
                    process.kill()
                time.sleep(0.1)
            say(f"Exit {process.returncode} after {time.perf_counter() - start:.0f} s. MB by cases: {megabytes}")
        stored = count("cases_case"), count("judges_judgment"), count("decisions_routing")
        say(f"Cases, judgments and routed cases: {stored}")
        assert stored[:2] == (traces, 4 * traces)

        trace_id = _command("shell", "--no-imports", "-c", RATE)
        for _ in range(2):
            start, counts = time.perf_counter(), json.loads(_command(*RUN))
            say(f"Another run, {time.perf_counter() - start:.0f} s: {counts}. In the tool: {ours(trace_id)}")
            assert [value for name, value in ours(trace_id) if name == "judgegov.verdict"] == ["fail"]
        assert not any(counts.values())


def _command(*arguments: str) -> str:
    return subprocess.check_output([sys.executable, str(MANAGE), *arguments], text=True).strip()


if __name__ == "__main__":
    main()
