import os
import signal
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from typing import Any

import httpx

Step = Callable[[], Any]
TIMEOUT = 900


def say(text: str) -> None:
    print(f"{time.strftime('%H:%M:%S')} {text}", file=sys.stderr, flush=True)


def seconds(step: Step) -> float:
    start = time.perf_counter()
    step()
    return time.perf_counter() - start


def medians_ms(groups: Sequence[Sequence[Step]], rounds: int) -> list[float]:
    """One for each group, after a round to warm up. Groups take turns, so that a slow minute slows them alike."""
    timings = [[[seconds(step) for step in steps] for steps in groups] for _ in range(rounds + 1)][1:]
    return [1000 * statistics.median(chain.from_iterable(own)) for own in zip(*timings, strict=True)]


def median_ms(steps: Sequence[Step], rounds: int) -> float:
    return medians_ms([steps], rounds)[0]


def ratings_ms(teams: Sequence[Sequence[Step]], rounds: int) -> list[float]:
    """A team's raters take turns, so that the last one's rating also finishes the case. The median round, per rater."""

    def one_round(raters: Sequence[Step]) -> None:
        for rate in raters:
            rate()

    medians = medians_ms([[partial(one_round, raters)] for raters in teams], rounds)
    return [median / len(raters) for median, raters in zip(medians, teams, strict=True)]


def per_second(steps: Sequence[Step], duration: float) -> float:
    """Repeat each step in a thread of its own."""
    start = time.perf_counter()

    def repeat(step: Step) -> int:
        count = 0
        while time.perf_counter() - start < duration:
            step()
            count += 1
        return count

    with ThreadPoolExecutor(len(steps)) as pool:
        return sum(pool.map(repeat, steps)) / (time.perf_counter() - start)


def client(base_url: str, **options: Any) -> httpx.Client:
    """Any error status ends the benchmark, so that a quick refusal is never timed as work."""

    def check(response: httpx.Response) -> None:
        if response.is_error:
            raise RuntimeError(f"{response.url}: {response.status_code} {response.read()[:500]!r}")

    return httpx.Client(
        base_url=base_url, timeout=TIMEOUT, trust_env=False, event_hooks={"response": [check]}, **options
    )


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(command: Sequence[Any], environment: Mapping[str, str], health_url: str) -> Iterator[int]:
    """Run a server until it answers, and yield its process id."""
    process = subprocess.Popen([str(part) for part in command], env=os.environ | dict(environment), stdout=sys.stderr)
    try:
        for _ in range(600):
            with suppress(httpx.TransportError):
                if httpx.get(health_url, timeout=60, trust_env=False).is_success:
                    break
            if process.poll() is not None:
                raise RuntimeError(f"{command[0]} ended with {process.returncode}")
            time.sleep(0.5)
        yield process.pid
    finally:
        process.send_signal(signal.SIGTERM)
        process.wait(120)
