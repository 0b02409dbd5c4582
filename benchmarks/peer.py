"""Label Studio, from a virtual environment of its own, on the same PostgreSQL and on loopback only."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import psycopg

from benchmarks.timing import Step, client, free_port, median_ms, per_second, ratings_ms, say, seconds, serving
from benchmarks.work import Record, Work

# Its export of 100,000 tasks gives no answer in five minutes, so it is measured on fewer.
EXPORT_SIZE = 10_000
LAYOUT = """<View>
<Text name="input" value="$input"/><Text name="a" value="$answer_a"/><Text name="b" value="$answer_b"/>
<Choices name="winner" toName="input"><Choice value="a"/><Choice value="b"/><Choice value="tie"/></Choices></View>"""
# It ships without persistent connections; judgegov has them, so it gets them too.
# Its /heidi-tips route calls its makers' servers, and has no setting.
WSGI = """
from core.wsgi import application as inner
from django.db import connection

connection.settings_dict["CONN_MAX_AGE"] = 600

def application(environ, start_response):
    if environ["PATH_INFO"].startswith("/heidi-tips"):
        start_response("404 Not Found", [])
        return []
    return inner(environ, start_response)
"""


class Peer:
    def __init__(self, venv: Path, folder: Path, work: Work, database: psycopg.Connection) -> None:
        self.venv, self.work, self.database, self.port = venv, work, database, free_port()
        [self.package] = venv.glob("lib/python*/site-packages/label_studio")
        folder.mkdir()
        (folder / "peer_wsgi.py").write_text(WSGI)
        self.environment = {
            "COLLECT_ANALYTICS": "false",
            "SENTRY_DSN": "",
            "FRONTEND_SENTRY_DSN": "",
            "LATEST_VERSION_CHECK": "false",
            "FEATURE_FLAGS_OFFLINE": "true",
            "DEBUG": "false",
            "LOG_LEVEL": "ERROR",
            "DJANGO_DB": "postgresql",
            "POSTGRE_HOST": database.info.host,
            "POSTGRE_PORT": str(database.info.port),
            "POSTGRE_USER": database.info.user,
            "POSTGRE_NAME": database.info.dbname,
            "POSTGRE_PASSWORD": "",
            "LABEL_STUDIO_BASE_DATA_DIR": str(folder),
            "DJANGO_SETTINGS_MODULE": "core.settings.label_studio",
            "PYTHONPATH": os.pathsep.join([str(folder), str(self.package)]),
        }

    @contextmanager
    def running(self) -> Iterator[None]:
        migrate = [str(self.venv / "bin/python"), "-m", "django", "migrate", "-v0"]
        subprocess.run(migrate, env=os.environ | self.environment, check=True, stdout=subprocess.DEVNULL)
        address = f"127.0.0.1:{self.port}"
        gunicorn = [self.venv / "bin/gunicorn", "peer_wsgi", "-b", address, "-w2", "-t900", "--log-level=error"]
        with serving(gunicorn, self.environment, f"http://{address}/health"):
            self.people = [self._sign_up(f"http://{address}", number) for number in range(8)]
            yield

    def measure(self, size: int, duration: float) -> dict[str, float]:
        first = self.people[0]
        small, _ = self._project(min(size, EXPORT_SIZE))
        self.database.execute("VACUUM ANALYZE")
        export = partial(first.get, f"/api/projects/{small}/export?exportType=JSON&download_all_tasks=true")
        figures = {"export": min(size, EXPORT_SIZE) / seconds(export)}
        project, figures["import"] = self._project(size)
        self.database.execute("VACUUM ANALYZE")
        self.database.execute("CHECKPOINT")

        def tasks(field: str, operator: str, value: str) -> Step:
            item = {"filter": f"filter:tasks:data.{field}", "operator": operator, "type": "String", "value": value}
            query = json.dumps({"filters": {"conjunction": "and", "items": [item]}})
            return partial(first.get, "/api/tasks/", params={"project": project, "page_size": 30, "query": query})

        raters = [partial(self._rate, person, project) for person in self.people[:2]]
        figures["rate_api"] = figures["rate_page"] = ratings_ms([raters], 15)[0]  # Its page makes the same requests.
        figures["list"] = median_ms([tasks("domain", "equal", name) for name in self.work.domains], 2)
        figures["search"] = median_ms([tasks("input", "contains", word) for word in self.work.search_words], 2)
        figures["eight"] = per_second([partial(self._rate, person, project) for person in self.people], duration)
        return figures

    def _project(self, size: int) -> tuple[int, float]:
        first, took = self.people[0], 0.0
        settings = {"title": f"{size} tasks", "maximum_annotations": 2, "label_config": LAYOUT}
        project = first.post("/api/projects/", json=settings).json()["id"]
        for batch in self.work.batches(0, size):
            body, headers = json.dumps([_task(record) for record in batch]), {"Content-Type": "application/json"}
            took += seconds(partial(first.post, f"/api/projects/{project}/import", content=body, headers=headers))
        say(f"Label Studio took in {size:,} tasks ({size / took:,.0f} a second)")
        return project, size / took

    def _rate(self, person: httpx.Client, project: int) -> None:
        task = person.get(f"/api/projects/{project}/next/").json()["id"]
        person.post(f"/api/tasks/{task}/annotations/", json={"result": _choice("a")})

    def _sign_up(self, url: str, number: int) -> httpx.Client:
        person = client(url)
        person.get("/user/signup/")
        account = {"email": f"reviewer-{number}@example.com", "password": "only for the benchmark"}
        survey = {"how_find_us": "Other", "elaborate": "benchmark", "csrfmiddlewaretoken": person.cookies["csrftoken"]}
        person.post("/user/signup/", data=account | survey)
        person.headers["X-CSRFToken"] = person.cookies["csrftoken"]
        return person


def _choice(verdict: str) -> list[dict[str, Any]]:
    return [{"from_name": "winner", "to_name": "input", "type": "choices", "value": {"choices": [verdict]}}]


def _task(record: Record) -> dict[str, Any]:
    data = {name: record.get(name, "") for name in ("id", "input", "answer_a", "answer_b", "domain")}
    verdicts = [{"model_version": each["order"], "result": _choice(each["verdict"])} for each in record["judgments"]]
    return {"data": data, "predictions": verdicts}
