"""Runs a fuzzer in a process of its own, under a cap on time and memory."""

import resource
import subprocess
import sys
from pathlib import Path

MEMORY_CAP = 1024 * 2**20
CPU_SECONDS_CAP = 60


def run_capped(function, rounds):
    """What `function(rounds)` returns, as text."""

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS_CAP, CPU_SECONDS_CAP))

    program = (
        f"import django; django.setup(); from {function.__module__} import *; print({function.__name__}({rounds}))"
    )
    ran = subprocess.run(
        [sys.executable, "-c", program], preexec_fn=cap, cwd=Path(__file__).parents[1], capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr[-3000:]
    return ran.stdout
