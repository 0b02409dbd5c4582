"""The lines that a suite's page offers to copy: one to run a release, and one to gate on it."""

import json
import shlex
from collections.abc import Sequence
from functools import partial

from review.cases.suites.models import Suite
from review.judges.queries import live_judge

WAIT_SECONDS = 600
_literal = partial(json.dumps, ensure_ascii=False)


def run_program(suite: Suite, release: str) -> str:
    judge = live_judge(suite.workspace)
    senders = [each.name for each in judge.sources if each.is_recorded] if judge else []
    lines = ['    answer = "..."  # Call your app here.', "    return answer"]
    if senders:
        lines[1:] = [
            "    judgments = [  # What your judges say of it. Without them, people decide.",
            *(f'        {{"judge": {_literal(name)}, "verdict": "pass"}},' for name in senders),
            "    ]",
            '    return {"answer": answer, "judgments": judgments}',
        ]
    run = f"Client().run_suite({_literal(suite.name)}, my_app, release={_literal(release)})"
    return "\n".join(["from judgegov_client import Client", "", "def my_app(question):", *lines, "", run])


def gate_command(suite: Suite, releases: Sequence[str], site: str) -> str:
    """`releases` has the older one first."""
    options = ["--workspace", suite.workspace.slug, "--url", site, "--wait", str(WAIT_SECONDS)]
    names = [suite.name, *releases]
    ends_options = ["--"] if any(name.startswith("-") for name in names) else []
    return shlex.join(["judgegov", "suite", "check", *options, *ends_options, *names])
