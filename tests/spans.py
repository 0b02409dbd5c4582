"""OTLP's JSON, written by hand."""

import json


def attributes(found):
    kinds = {str: "stringValue", float: "doubleValue"}
    return [{"key": key, "value": {kinds[type(value)]: value}} for key, value in found.items()]


def trace_id(number):
    return f"{number:032x}"


def span(trace, number, parent=None, found=None):
    ids = {"traceId": trace_id(trace), "spanId": f"{number:016x}", "parentSpanId": f"{parent:016x}" if parent else ""}
    return {**ids, "startTimeUnixNano": str(17 * 10**17 + number), "attributes": attributes(found or {})}


def chat(trace, number, parent=None, turns=("Question", "Answer")):
    roles = ["user", "assistant"] * len(turns)
    said = [{"role": role, "parts": [{"type": "text", "content": x}]} for role, x in zip(roles, turns, strict=False)]
    texts = {"gen_ai.input.messages": json.dumps(said[:-1]), "gen_ai.output.messages": json.dumps(said[-1:])}
    return span(trace, number, parent, {"gen_ai.operation.name": "chat", **(texts if turns else {})})


def evaluation(trace, name="live", **score):
    found = {"gen_ai.evaluation.name": name, **{f"gen_ai.evaluation.score.{key}": x for key, x in score.items()}}
    return {"traceId": trace_id(trace), "eventName": "gen_ai.evaluation.result", "attributes": attributes(found)}


def of_spans(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}


def of_events(*events):
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": events}]}]}
