"""Argilla's server needs a search engine, so only its client's records and its own export code are run."""

import json
import uuid
from pathlib import Path

import argilla as rg
from argilla.records._io import GenericIO, JsonIO
from scene import ANSWERS, QUESTION

records = [
    rg.Record(
        id=name,
        fields={"question": QUESTION, "answer": text},
        metadata={"team": "shop"},
        suggestions=[rg.Suggestion("correct", "no" if name == "bad" else "yes", score=0.8, agent="gpt-4o")],
        responses=[
            rg.Response("correct", "yes" if name == "good" else "no", user_id=uuid.UUID(int=1), status="submitted")
        ],
    )
    for name, text in list(ANSWERS.items())[:3]
]
JsonIO.to_json(records, Path("out/argilla.json"))
Path("out/argilla-flat.json").write_text(json.dumps(GenericIO.to_list(records, flatten=True), indent=1))
