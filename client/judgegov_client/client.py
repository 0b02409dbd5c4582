import atexit
import json
import os
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self
from urllib.parse import quote
from uuid import uuid4

import httpx

from judgegov_client.outbox import Outbox, as_json, logger, may_pass, message_of
from judgegov_client.suites import App, SuiteCheck, answers_of

if TYPE_CHECKING:
    import pandas

Verdict = Literal["pass", "fail", "a", "b", "tie"]
Decider = Literal["judge", "people"]
_STATUS_FIELDS = ("id", "status", "outcome", "decided_by", "reasons", "decided_at")


class ApiError(Exception):
    """A read failed. `status` is None where the server could not be reached."""

    def __init__(self, message: str, status: int | None = None, *, may_pass: bool = False) -> None:
        super().__init__(message)
        self.status, self.may_pass = status, may_pass


@dataclass(frozen=True)
class Decision:
    id: str
    outcome: Verdict | None = None  # None while the case is pending.
    decided_by: Decider | None = None
    reasons: tuple[str, ...] = ()

    @property
    def approved(self) -> bool:
        return self.outcome == "pass"


@dataclass(frozen=True)
class Change:
    id: str
    outcome: Verdict | None  # None where the decision was withdrawn.
    before: Verdict | None
    decided_by: Decider | None
    cause: str
    at: datetime

    @property
    def approved(self) -> bool:
        return self.outcome == "pass"


class _Connection(NamedTuple):
    http: httpx.Client
    outbox: Outbox


class Client:
    """One workspace, at an address such as https://HOST/api/v1/workspaces/W/. Threads may share it.

    `send` and `score` return at once and never raise: a record that can't be delivered is logged, and counted in
    `dropped`. Reads raise `ApiError`.
    """

    def __init__(
        self,
        api: str | None = None,
        token: str | None = None,
        *,
        retry_seconds: float = 600,
        buffer_bytes: int = 64 * 2**20,
    ) -> None:
        self._api, self._token = api or os.environ.get("JUDGEGOV_API"), token or os.environ.get("JUDGEGOV_TOKEN")
        if not (self._api and self._token):
            raise ValueError("Give the workspace's address and a token, or set JUDGEGOV_API and JUDGEGOV_TOKEN.")
        self._retry_seconds, self._buffer_bytes = retry_seconds, buffer_bytes
        self._by_process: dict[int, _Connection] = {}
        self._connection()
        atexit.register(self.close)

    def _connection(self) -> _Connection:
        """A forked worker has neither its parent's thread nor its sockets, so each process has its own."""
        if (process := os.getpid()) not in self._by_process:
            headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
            http = httpx.Client(base_url=str(self._api), headers=headers, timeout=60)
            limits: dict[str, Any] = {"most_bytes": self._buffer_bytes, "retry_seconds": self._retry_seconds}
            outbox = Outbox(lambda body: http.post("cases/", content=body), **limits)
            # Of threads that race here, one wins. A lock would not do: a fork can copy it while it is held.
            self._by_process.setdefault(process, _Connection(http, outbox))
        return self._by_process[process]

    @property
    def _outbox(self) -> Outbox:
        return self._connection().outbox

    @property
    def _http(self) -> httpx.Client:
        return self._connection().http

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def send(self, record: Mapping[str, Any] | None = None, /, **fields: Any) -> None:
        """Queue a case, as a record or by its fields: `id`, `input`, `answer`, `messages` and the rest."""
        try:
            self._outbox.put(json.dumps({**(record or {}), **fields}, allow_nan=False, default=as_json).encode())
        except Exception as error:
            self._outbox.drop(1, f"{type(error).__name__}: {error}")

    def score(self, id: str, judge: str, verdict: Verdict | bool | None = None, **judgment: Any) -> None:
        """Queue a judgment, before or after its case. It may also have `scores`, `reason`, `confidence` and so on.

        In place of a verdict, `score` may be a number, a truth value or a category on the judge's own scale.
        """
        self.send(id=id, judgments=[{"judge": judge, "verdict": verdict, **judgment}])

    def flush(self, timeout: float = 30) -> bool:
        """Wait for what is queued. True if the server has stored all that was sent since this thread's last flush."""
        return self._outbox.flush(timeout)

    @property
    def dropped(self) -> int:
        return self._outbox.dropped

    def close(self, timeout: float = 10) -> None:
        """Flush and stop. It also happens when the program exits."""
        atexit.unregister(self.close)
        self._outbox.close(timeout)
        self._http.close()

    def decision(self, id: str) -> Decision:
        return self._decision(id, 60)

    def _decision(self, id: str, timeout: float) -> Decision:
        found = self._get(f"cases/{_escaped(id)}/", timeout=timeout).json()
        return Decision(found["id"], found["outcome"], found["decided_by"], tuple(found["reasons"]))

    def next_judge(self, id: str, cascade: str | None = None, timeout: float = 60) -> str | None:
        """The judge that your pipeline should ask about this case now, or None when the cascade needs no more.

        It first delivers what is queued, and waits while judgegov calls a stage itself.
        """
        deadline, pause = time.monotonic() + timeout, 0.05
        if not self.flush(timeout):
            raise ApiError("Not all that was sent has been stored, so the next judge is not known.")
        asked = {"case": id, **({"cascade": cascade} if cascade else {})}
        while (found := self._get("cascades/next-judge/", asked).json())["is_called"]:
            if (left := deadline - time.monotonic()) <= 0:
                raise ApiError(f"{found['judge']} has not answered yet.", may_pass=True)
            time.sleep(min(pause := min(pause * 1.5, 2), left))
        return found["judge"]

    def wait(self, id: str, timeout: float = 30) -> Decision:
        """The decision once there is one, or else a pending one, which is not `approved`.

        It waits through an outage, and for a case that has yet to arrive.
        """
        deadline, pause, last = time.monotonic() + timeout, 0.05, Decision(id)
        while True:
            try:
                last = self._decision(id, max(deadline - time.monotonic(), 1))
            except ApiError as error:
                if not (error.may_pass or error.status == 404):
                    raise
            if last.outcome or (left := deadline - time.monotonic()) <= 0:
                return last
            time.sleep(min(pause := min(pause * 1.5, 2), left))

    def changes(self, cursor_file: str | os.PathLike[str], *, follow: bool = False) -> Iterator[Change]:
        """Decisions withdrawn or replaced since the place kept in that file. With `follow`, it never ends.

        The place is saved after you have acted, so a crash repeats a change rather than losing it.
        """
        path = Path(cursor_file)
        while True:
            try:
                page = self._get("changes/", {"after": path.read_text().strip()} if path.exists() else {}).json()
            except ApiError as error:
                if not (follow and error.may_pass):
                    raise
                time.sleep(5)
                continue
            for each in page["changes"]:
                at = datetime.fromisoformat(each["at"])
                yield Change(each["case"], each["outcome"], each["before"], each["decided_by"], each["cause"], at)
            (draft := path.with_name(f"{path.name}.new")).write_text(page["cursor"])
            draft.replace(path)
            if not (page["more"] or follow):
                return
            time.sleep(0 if page["more"] else 5)

    def cases(self, **filters: Any) -> Iterator[dict[str, Any]]:
        """Each case's status, newest first. The filters are those of `GET cases/`, such as `release` or `status`."""
        return self._all("cases/", filters)

    def _all(self, route: str, filters: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        query = {"limit": 1000, **filters}
        while True:
            page = self._get(route, query).json()
            yield from page["results"]
            if not page["next"]:
                return
            query["cursor"] = httpx.URL(page["next"]).params["cursor"]

    def dataframe(self, *, text: bool = False, **filters: Any) -> "pandas.DataFrame":
        """One row a case, by id. `text` adds what an export gives, which needs an admin's or an owner's token."""
        import pandas

        frame = pandas.DataFrame(self.cases(**filters), columns=list(_STATUS_FIELDS)).set_index("id")
        frame["decided_at"] = pandas.to_datetime(frame["decided_at"], utc=True, format="ISO8601")
        if not text or frame.empty:
            return frame
        records = (json.loads(line) for line in self._get("export/", timeout=600).content.splitlines())
        rows = {record["id"]: _columns(record) for record in records if record["id"] in frame.index}
        return frame.join(pandas.DataFrame.from_dict(rows, orient="index"))

    def run_suite(
        self, suite: str, app: App, *, release: str, concurrency: int = 8, progress: bool = True, **fields: Any
    ) -> list[str]:
        """Call `app(input)` on each of the suite's inputs, and store the answers as this release. Returns their ids.

        It returns the answer, or a dict of a record's fields such as `answer`, `context` and `judgments`. If it has a
        parameter `context`, it is given the input's sources. An exception in it is a failed case.
        """
        inputs = list(self._all(f"suites/{_escaped(suite)}/inputs/", {"limit": 100}))
        advice = " ".join({each["remedy"] for each in inputs if each["withheld"] not in (None, "expired")})
        if not any(each["record"] for each in inputs):
            raise ApiError(f"The suite {suite} has no input that may be fetched. {advice}".strip())
        if advice:
            logger.warning("Some inputs of %s are withheld, so its check can't pass. %s", suite, advice)
        run = uuid4().hex[:8]  # A release may be run again, and its latest answers count.
        records = [
            {**each["record"], **fields, "id": f"{release}-{each['id']}-{run}", "suite": suite, "release": release}
            for each in inputs
            if each["record"]
        ]
        self.flush(0)  # An earlier drop says nothing about these.
        for record in answers_of(app, records, concurrency=concurrency, label=suite if progress else ""):
            self.send(record)
        if not self.flush(self._retry_seconds):
            raise ApiError(f"Not all answers to {suite} were stored. The judgegov_client log says why.")
        return [record["id"] for record in records]

    def check_suite(self, suite: str, a: str, b: str, *, allow: int = 0, wait: float = 0) -> SuiteCheck:
        """Did release B break what A passed? While it is too early to tell, it asks again for `wait` seconds."""
        deadline, pause, asked = time.monotonic() + wait, 0.1, {"a": a, "b": b, "allow": allow}
        while True:
            found = self._request("POST", f"suites/{_escaped(suite)}/check/", json=asked).json()
            if found["result"] != "insufficient_evidence" or (left := deadline - time.monotonic()) <= 0:
                return SuiteCheck(**{name: found[name] for name in SuiteCheck.__dataclass_fields__})
            time.sleep(min(pause := min(pause * 2, 5), left))

    def assert_suite(
        self, suite: str, app: App, *, release: str, against: str, allow: int = 0, wait: float = 120, **more: Any
    ) -> SuiteCheck:
        """For a test: `run_suite`, then `check_suite`. Anything but a pass is an `AssertionError` with the report."""
        __tracebackhide__ = True
        self.run_suite(suite, app, release=release, **more)
        if not (check := self.check_suite(suite, against, release, allow=allow, wait=wait)):
            raise AssertionError(check.text)
        return check

    def _get(self, route: str, query: Mapping[str, Any] | None = None, timeout: float = 60) -> httpx.Response:
        return self._request("GET", route, params=query, timeout=timeout)

    def _request(self, method: str, route: str, **sent: Any) -> httpx.Response:
        try:
            response = self._http.request(method, route, **sent)
        except httpx.TransportError as error:
            raise ApiError(f"judgegov could not be reached: {error}", may_pass=True) from error
        if not response.is_success:
            raise ApiError(message_of(response), response.status_code, may_pass=may_pass(response))
        return response


def _escaped(name: str) -> str:
    """Dots too, or a name such as ".." would mean another route."""
    return quote(str(name), safe="").replace(".", "%2E")


def _columns(record: dict[str, Any]) -> dict[str, Any]:
    verdicts = defaultdict(set)
    for judgment in record.get("judgments") or ():
        verdicts[judgment["judge"]].add(judgment.get("verdict"))
    return {
        **{name: value for name, value in record.items() if name not in ("id", "decision", "metadata")},
        **{f"metadata.{key}": value for key, value in (record.get("metadata") or {}).items()},
        **{f"verdict.{judge}": own.pop() if len(own) == 1 else None for judge, own in verdicts.items()},
    }
