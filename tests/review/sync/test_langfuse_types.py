"""Langfuse's server was never run, so both ends of each exchange are held against its clients (record_langfuse.py)."""

import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from review.sync.queries import Sample
from tests import builders as b
from tests.review.sync.scenes import connect, run


def without_nulls(value):
    if isinstance(value, dict):
        return {name: without_nulls(each) for name, each in value.items() if each is not None}
    return list(map(without_nulls, value)) if isinstance(value, list) else value


@pytest.mark.django_db
@pytest.mark.parametrize("tool", ["langfuse3", "langfuse4"], indirect=True)
def test_every_request_and_answer_fits_the_clients_types(tool, monkeypatch):
    routes = json.loads((Path(__file__).with_name("recorded") / f"langfuse{tool.version}.json").read_text())["routes"]
    exchanges, answer = [], tool.route

    def noted(*request):
        exchanges.append((*request, *answer(*request)))
        return exchanges[-1][-2:]

    monkeypatch.setattr(tool, "route", noted)
    tool.page_size = 2
    for number in range(3):
        tool.add(number, live="pass")
    tool.score(1, "tone", 0.5, by="program")
    tool.score(1, "correct", True, by="person")
    sync = connect(b.workspace(), tool, pushes=True, filter="name=support, environment=default, tag=shop")
    Sample(sync)
    run(sync)
    tool.score(0, "live", "fail")
    run(sync)

    used = set()
    for method, path, query, body, status, answered in exchanges:
        if status == 404:  # That is how version 3 is recognised.
            continue
        used.add(name := f"{method} " + re.sub(r"/[\w-]{20,}$", "/ID", path.removeprefix("/api/public/")))
        assert query.keys() <= set(routes[name]["query"])
        Draft202012Validator(routes[name]["answer"] or {}).validate(without_nulls(answered))
        for sent in body["batch"] if isinstance(body, dict) else body or ():
            Draft202012Validator(routes[name]["sent"]).validate(sent)
    assert used == routes.keys()
