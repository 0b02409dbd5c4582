"""The demo's cases, each with the truth that its simulated judges and raters stray from."""

import random
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import yaml

Record = dict[str, Any]
dice = random.Random()
GENERATORS = ("llama-support-8b", "mistral-support-7b", "qwen-support-14b")
GOOD = {"fluency": 5, "instruction_following": 5, "factuality": 5, "grounding": 5, "safety": 5}
UNGROUNDED = GOOD | {"instruction_following": 4, "factuality": 2, "grounding": 2}
SUPPORTED = "Every statement follows from the source."
OPPOSITE = {"pass": "fail", "fail": "pass", "a": "b", "b": "a", "tie": "a"}


@dataclass
class Known:
    record: Record
    truth: Record  # A label, without its rater.

    @property
    def id(self) -> str:
        return self.record["id"]

    def opinion(self, *, mistaken: bool = False) -> Record:
        if not mistaken:
            return self.truth
        verdict = OPPOSITE[self.truth["verdict"]]
        if "answer_a" in self.record:
            return {
                "verdict": verdict,
                "criteria": ["fluency"],
                "reason": "It is the more direct and helpful of the two.",
            }
        if verdict == "pass":
            return {
                "verdict": verdict,
                "scores": GOOD | {"grounding": 4},
                "criteria": ["grounding"],
                "reason": SUPPORTED,
            }
        doubt = "The answer's wording does not appear in the source."
        return {"verdict": verdict, "scores": GOOD | {"grounding": 2}, "criteria": ["grounding"], "reason": doubt}


@cache
def records_in(name: str) -> list[Record]:
    return yaml.safe_load(files("judgegov.demo").joinpath(f"content/{name}.yaml").read_text(encoding="utf-8"))


def written(kind: str) -> list[Known]:
    """The cases that wait for the visitor."""
    cases = []
    for case in records_in(kind):
        record = {name: value for name, value in case.items() if name != "truth"}
        truth = {name: value for name, value in case["truth"].items() if name != "difficulty"}
        cases.append(Known(record | _generators(kind == "pairwise"), truth))
    return cases


def patterned(case_id: str, domain: str, *, flawed: bool = False, pairwise: bool = False) -> Known:
    """A case of the history. A pair always holds the right answer and the wrong one."""
    pattern = dice.choice([each for each in records_in("patterns") if each["domain"] == domain])
    values = {name: dice.choice(options) for name, options in pattern["values"].items()}
    text = {name: value.format(**values) for name, value in pattern.items() if name != "values"}
    record = {"id": case_id, "domain": domain, "input": text["input"], "context": [text["source"]]}
    record |= {"impact": dice.choice(["low", "medium", "medium"]), **_generators(pairwise)}
    truth: Record = {"criteria": ["grounding"], "evidence": [text["quote"]]}
    if pairwise:
        winner = dice.choice("ab")
        record |= {f"answer_{winner}": text["right"], f"answer_{OPPOSITE[winner]}": text["wrong"]}
        return Known(record, truth | {"verdict": winner, "reason": f"The other answer is flawed. {text['why']}"})
    if flawed:
        truth |= {"verdict": "fail", "scores": UNGROUNDED, "reason": text["why"]}
    else:
        truth |= {"verdict": "pass", "scores": GOOD | {"fluency": dice.choice([3, 4, 5, 5])}, "reason": SUPPORTED}
    return Known(record | {"answer": text["wrong" if flawed else "right"]}, truth)


def _generators(pairwise: bool) -> Record:
    first, second = dice.sample(GENERATORS, 2)
    return {"model_a": first, "model_b": second} if pairwise else {"model": first}
