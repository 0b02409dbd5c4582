"""judgegov, as `judgegov serve` runs it: workers, audit events and every check on."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx
import psutil
import psycopg

from benchmarks.timing import Step, client, free_port, medians_ms, per_second, ratings_ms, say, seconds, serving
from benchmarks.work import JUDGE, Work

MANAGE = Path(__file__).parent.parent / "manage.py"
PASSWORD = "only for the benchmark"
REVIEWERS = [f"reviewer-{number}" for number in range(8)]
ANSWER = {"verdict": "a", "criteria": ["instruction_following"]}


class Ours:
    def __init__(self, home: Path, work: Work, database: psycopg.Connection) -> None:
        self.work, self.database, self.port = work, database, free_port()
        self.environment = {"JUDGEGOV_HOME": str(home), "DATABASE_URL": "", "CELERY_BROKER_URL": ""}
        self.url, self.size = f"http://127.0.0.1:{self.port}", 0
        self._command("workspace", "create", "speed", "--kind", "pairwise", "--judge", JUDGE, "--provisional")
        self.owner = self._join("owner", "evaluation_owner")
        self.reviewers = [self._join(name, "reviewer") for name in REVIEWERS]
        self.browsers = {name: client(self.url) for name in ("owner", *REVIEWERS[2:4])}

    @contextmanager
    def running(self) -> Iterator[None]:
        command = [sys.executable, MANAGE, "serve", "--port", self.port]
        with serving(command, self.environment, f"{self.url}/healthz") as self.pid:
            for name, pages in self.browsers.items():
                pages.get("/accounts/login/")
                form = {"login": name, "password": PASSWORD, "csrfmiddlewaretoken": pages.cookies["csrftoken"]}
                pages.post("/accounts/login/", data=form)
            yield

    def grow_to(self, size: int) -> dict[str, float]:
        took = 0.0
        for batch in self.work.batches(self.size, size):
            body, headers = json.dumps(batch), {"Content-Type": "application/json"}
            took += seconds(partial(self.owner.post, "cases/?rights=export", content=body, headers=headers))
        rate, self.size = (size - self.size) / took, size
        say(f"judgegov holds {size:,} cases ({rate:,.0f} a second)")
        return {"import": rate, "import_megabytes": self._largest_megabytes()}

    def settle(self) -> dict[str, float]:
        """Wait for the search index, and give the planner what autovacuum would within minutes."""
        start = time.perf_counter()
        while self.database.execute("SELECT 1 FROM search_searchentry WHERE words IS NULL LIMIT 1").fetchone():
            time.sleep(0.5)
        waited = time.perf_counter() - start
        self.database.execute("VACUUM ANALYZE")
        self._command("report", "--workspace", "speed")  # The overview's stored figures, at the full size.
        self.database.execute("CHECKPOINT")
        return {"indexing_seconds": waited}

    def page(self, route: str, **query: str) -> Step:
        return partial(self.browsers["owner"].get, f"/w/speed/{route}", params=query)

    def api_raters(self, count: int) -> list[Step]:
        return [partial(self._rate, each) for each in self.reviewers[:count]]

    def page_raters(self) -> list[Step]:
        return [self._on_page(self.browsers[name]) for name in REVIEWERS[2:4]]

    def _on_page(self, browser: httpx.Client) -> Step:
        """The rating page submits and brings the next case in one request."""
        page = browser.get("/w/speed/rate/").text
        headers = {"HX-Request": "true", "X-CSRFToken": browser.cookies["csrftoken"]}

        def rate() -> None:
            nonlocal page
            [url, *_] = re.findall(r"/w/speed/rate/\d+/", page)
            page = browser.post(url, data={"answer": json.dumps(ANSWER)}, headers=headers).text

        return rate

    def eight_reviewers(self, duration: float) -> dict[str, float]:
        return {"eight": per_second(self.api_raters(8), duration)}

    def run_ahead(self, count: int) -> None:
        """One reviewer rates the head of the queue alone, so that each claim must pass over those seats."""
        for _ in range(count):
            self._rate(self.reviewers[0])

    def export(self) -> dict[str, float]:
        start, lines, megabytes = time.perf_counter(), 0, 0.0
        with self.owner.stream("GET", "export/") as response:
            for piece in response.iter_bytes(8 * 2**20):
                lines += piece.count(b"\n")
                megabytes = max(megabytes, self._largest_megabytes())
        if lines < 0.99 * self.size:  # Those in which the scan finds personal data are left out.
            raise RuntimeError(f"The export holds {lines} of {self.size} cases.")
        return {"export": lines / (time.perf_counter() - start), "export_megabytes": megabytes}

    def _rate(self, reviewer: httpx.Client) -> None:
        reviewer.post(f"assignments/{reviewer.post('assignments/').json()['id']}/rating/", json=ANSWER)

    def _largest_megabytes(self) -> float:
        web = [each for each in psutil.Process(self.pid).children(recursive=True) if "web" in each.name()]
        return max(each.memory_info().rss for each in web) / 2**20

    def _join(self, name: str, role: str) -> httpx.Client:
        self._command("user", "create", name, "--workspace", "speed", "--role", role, "--password-stdin")
        headers = {"Authorization": f"Bearer {self._command('token', 'create', name)}"}
        return client(f"{self.url}/api/v1/workspaces/speed/", headers=headers)

    def _command(self, *arguments: str) -> str:
        command, environment = [sys.executable, str(MANAGE), *arguments], os.environ | self.environment
        return subprocess.check_output(command, env=environment, input=PASSWORD, text=True).strip()


def latencies(*products: Ours) -> list[dict[str, float]]:
    """Each product's figures, measured by turns."""
    work = products[0].work

    def pages(route: str, rounds: int, *queries: dict[str, str]) -> list[float]:
        return medians_ms([[each.page(route, **query) for query in queries] for each in products], rounds)

    searches = [{"q": word} for word in work.search_words]
    by_search = [pages("cases/", 10, search) for search in searches]
    figures = {
        "rate_api": ratings_ms([each.api_raters(2) for each in products], 100),
        "rate_page": ratings_ms([each.page_raters() for each in products], 100),
        "list": pages("cases/", 10, *({"domain": name, "status": "pending"} for name in work.domains)),
        "search": pages("cases/", 10, *searches),
        "slowest_search": [max(own) for own in zip(*by_search, strict=True)],
        "queue": pages("queue/", 10, {}),
        "overview": pages("overview/", 30, {}),
        "trust_map": pages("trust/", 20, {}),
        "audit_plan": pages("trust/plan/", 20, {}),
    }
    return [dict(zip(figures, own, strict=True)) for own in zip(*figures.values(), strict=True)]
