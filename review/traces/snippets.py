"""The lines that the Connect page offers to copy, with this workspace's kind of case and its judges' names."""

import json
import shlex
from typing import Any

from judgegov.base.access.models import Workspace
from review.judges.models import Judge

ANSWER = {"input": "Where is my order?", "answer": "It ships today."}
PAIR = {"input": "Where is my order?", "answer_a": "It ships today.", "answer_b": "No idea."}


def snippets(workspace: Workspace, judge: Judge | None) -> dict[str, str]:
    """A verdict under an unknown name makes a judge, so lines that run unchanged name only the live judge."""
    sources = judge.sources if judge else ()
    # A judge that judgegov calls needs no verdict from the app.
    senders = [each.name for each in sources if each.is_recorded]
    content, verdict = (PAIR, "a") if workspace.is_pairwise else (ANSWER, "pass")
    judgments = [{"judge": name, "verdict": verdict} for name in senders]
    scores = judgments or [{"judge": name, "verdict": verdict} for name in [x.name for x in sources] or ["JUDGE_NAME"]]
    case = {"id": "case-1", **content, **({"judgments": judgments} if judgments else {})}
    arguments = "".join(f"    {name}={_python(value)},\n" for name, value in case.items())
    if judge is None:
        arguments += f"    # judgments={_json(scores)},\n"
    return {
        "judgments": _json(scores),
        "program": "from judgegov_client import Client\n\n"
        f"judgegov = Client()\njudgegov.send(\n{arguments})\n"
        f'print(judgegov.wait("case-1", timeout=5).{"outcome" if workspace.is_pairwise else "approved"})',
        "case": shlex.quote(_json([case])),
        "score": shlex.quote(_json([{"id": "TRACE_ID", "judgments": scores}])),
    }


def _python(value: Any) -> str:
    if isinstance(value, list) and len(value) > 1:
        return "[\n" + "".join(f"        {_json(each)},\n" for each in value) + "    ]"
    return _json(value)


def _json(value: Any) -> str:
    """Of strings, lists and dicts, so it is Python too."""
    return json.dumps(value, ensure_ascii=False)
