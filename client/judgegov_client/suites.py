"""Run the user's own function over a suite's inputs."""

import asyncio
import inspect
import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from typing import Any, Literal

from judgegov_client.outbox import as_json, logger

Record = dict[str, Any]
App = Callable[..., Any]
LONGEST_ERROR = 2000
PROGRESS_STEPS = 10


@dataclass(frozen=True)
class SuiteCheck:
    """The lists hold the ids of the new release's cases. It is true only if the check has passed."""

    result: Literal["pass", "fail", "insufficient_evidence"]
    regressed: list[str]
    fixed: list[str]
    waiting: list[str]
    failing: list[str]
    unchanged: int
    missing: int
    url: str
    text: str
    markdown: str

    @property
    def passed(self) -> bool:
        return self.result == "pass"

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return self.text


def answers_of(app: App, inputs: Sequence[Record], *, concurrency: int, label: str) -> Iterator[Record]:
    """Each input's record with its answer, as they finish. With a `label`, progress goes to stderr."""
    pool = ThreadPoolExecutor(concurrency, thread_name_prefix="judgegov-suite")
    # An async app's calls share one loop, since its HTTP client belongs to one.
    loop = asyncio.new_event_loop()
    spinner = ThreadPoolExecutor(1, thread_name_prefix="judgegov-loop")
    spinner.submit(loop.run_forever)
    takes_context, failed = _takes_context(app), 0
    try:
        running = [pool.submit(_answer, app, record, takes_context, loop) for record in inputs]
        for done, future in enumerate(as_completed(running), 1):
            record = future.result()
            failed += bool(record.get("failed_at_source"))
            if label:
                _show_progress(label, done, len(inputs), failed)
            yield record
    finally:
        pool.shutdown(cancel_futures=True)
        loop.call_soon_threadsafe(loop.stop)
        spinner.shutdown()
        loop.close()


def _takes_context(app: App) -> bool:
    try:
        return "context" in inspect.signature(app).parameters
    except ValueError:  # A built-in has no signature.
        return False


def _answer(app: App, record: Record, takes_context: bool, loop: asyncio.AbstractEventLoop) -> Record:
    """Whatever goes wrong in the app is a failed case."""
    own = json.loads(json.dumps(record))  # An app may append to the messages that it is given.
    try:
        given = app(own["input"], **({"context": own.get("context")} if takes_context else {}))
        if inspect.iscoroutine(given):
            given = asyncio.run_coroutine_threadsafe(given, loop).result()
        return record | _fields_in(json.loads(json.dumps(given, allow_nan=False, default=as_json)))
    except Exception as error:
        logger.warning("The function failed on input %s.", record["id"], exc_info=True)
        message = f"{type(error).__name__}: {error}"[:LONGEST_ERROR].encode(errors="replace").decode()
        return record | {"answer": message, "failed_at_source": True}


def _fields_in(given: Any) -> Record:
    if isinstance(given, Mapping) and given.get("answer") is not None:
        return {name: value for name, value in given.items() if name not in ("id", "input", "suite", "release")}
    if isinstance(given, Mapping) and "role" in given:
        return {"answer": [given]}
    if isinstance(given, str | list):
        return {"answer": given}
    raise TypeError(f"the function must return text, messages or a dict with an answer, not {type(given).__name__}")


def _show_progress(label: str, done: int, total: int, failed: int) -> None:
    line = f"{label}: {done:,} of {total:,} answered" + (f", {failed:,} failed" if failed else "")
    if sys.stderr.isatty():
        print(f"\r{line}", end="\n" if done == total else "", file=sys.stderr, flush=True)
    elif done * PROGRESS_STEPS // total > (done - 1) * PROGRESS_STEPS // total:
        print(line, file=sys.stderr, flush=True)
