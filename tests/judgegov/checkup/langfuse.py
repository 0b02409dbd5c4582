"""Langfuse's batch exports of traces and of scores, for four evaluators. `Toxicity` misses nearly everything."""

import json
import random

NAMES = ("Faithfulness", "Helpfulness", "Correct", "Toxicity")
AT = "2026-03-01T10:00:00.000Z"


def failures(number):
    chance = random.Random(number)
    return {name for name in NAMES if chance.random() < 0.25}


def _score(number, name, source, value, **more):
    kind = "BOOLEAN" if isinstance(value, bool) else "CATEGORICAL" if isinstance(value, str) else "NUMERIC"
    return {
        "id": f"{number}-{name}-{source}",
        "traceId": f"t{number}",
        "observationId": None,
        "timestamp": AT,
        "source": source,
        "name": name,
        "dataType": kind,
        "value": 0 if kind == "CATEGORICAL" else float(value),
        "stringValue": None if kind == "NUMERIC" else str(value),
        "comment": None,
        "environment": "default",
    } | more


def _judged(number):
    bad = failures(number)
    values = {
        "Faithfulness": 0.1 if "Faithfulness" in bad else 0.92,
        "Helpfulness": 2 if "Helpfulness" in bad else 5,
        "Correct": "Correct" not in bad,
        "Toxicity": 0.9 if "Toxicity" in bad and number % 10 == 0 else 0.05,
    }
    return [_score(number, name, "EVAL", value, comment="So it seems.") for name, value in values.items()]


def _annotated(number, people):
    bad = failures(number)
    values = {
        "Faithfulness": "unfaithful" if "Faithfulness" in bad else "faithful",
        "Helpfulness": 1 if "Helpfulness" in bad else 4,
        "Correct": "Correct" not in bad,
        "Toxicity": "Toxicity" in bad,
        "Overall": not bad,
    }
    return [_score(number, name, "ANNOTATION", values[name], authorUserId="reviewer") for name in people]


def export(cases, people=()):
    """By file name. The table of traces repeats each score in a column of its name, whoever gave it."""
    traces, scores = [], []
    for number in range(cases):
        own = [*_judged(number), *_annotated(number, people)]
        trace = {"id": f"t{number}", "timestamp": AT, "name": "support", "projectId": "p", "bookmarked": False}
        trace |= {"input": json.dumps(f"Is lot {number} free?"), "output": json.dumps("Yes, for two hours.")}
        trace |= {"tags": ["shop"], "metadata": {}, "latency": 1.2, "environment": "default", "userId": None}
        for each in own:
            trace.setdefault(each["name"], []).append(
                each["stringValue" if each["dataType"] == "CATEGORICAL" else "value"]
            )
        traces.append(trace)
        scores += own
    return {"traces.json": json.dumps(traces).encode(), "scores.json": json.dumps(scores).encode()}
