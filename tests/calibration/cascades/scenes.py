"""A cheap judge that knows the easy cases, and a dear one that knows the hard ones too. Nobody knows the murky."""

import json
from itertools import count

from click.testing import CliRunner

from judgegov.cli.commands import judge as judge_command
from tests import builders as b

GOLD = {"purpose": "representative", "public": "A test"}
KNOWS = {"cheap": ("easy",), "dear": ("easy", "hard")}
_numbers = count()


def names(each, kinds=("easy", "hard", "murky")):
    return [f"{kind}-{truth}-{next(_numbers)}" for kind in kinds for truth in ["pass", "fail"] * each]


def truth(name):
    return name.split("-")[1]


def said(judge, name):
    if name.startswith(KNOWS[judge]):
        return {"judge": judge, "verdict": truth(name), "confidence": 0.99}
    return {"judge": judge, "verdict": "pass", "confidence": 0.5}


def case(name, judges=("cheap", "dear"), labelled=False):
    labels = {"labels": [{"rater": "model-labelled", "verdict": truth(name)}]} if labelled else {}
    return b.record(name, judgments=[said(each, name) for each in judges], **labels)


def gold(ws, name="set", each=25, judges=("cheap", "dear"), **which):
    records = [case(own, judges, labelled=True) for own in names(each, **which)]
    return b.send(ws, records, gold=name, **GOLD).case_ids


def fit(ws, *arguments, stages=("cheap=0.001", "dear=0.02")):
    asked = ["cascade", "both", "--workspace", ws.slug, "--gold", "set", "--json", *arguments]
    asked += [word for each in stages for word in ("--stage", each)]
    return json.loads(CliRunner().invoke(judge_command.command, asked, catch_exceptions=False).stdout)
