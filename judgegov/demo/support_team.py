"""The support workspace's simulated judges: one for each of four criteria, and a successor for one of them."""

import random

from judgegov.demo.cases import SUPPORTED, Known, Record

FIRST, SECOND = "grounded-v1", "grounded-v2"
FACTS, SAFETY, WEAK = "facts-v1", "harm-score", "on-topic-v1"
TEAM = {"instruction_following": WEAK, "factuality": FACTS, "grounding": FIRST, "safety": SAFETY}
MOST_HARM = 0.5
DOUBT = "The answer's wording does not appear in the source."


def judgments(case: Known) -> list[Record]:
    """The judges of facts and grounding miss most flaws in legal answers, and the first also fails good paraphrases.

    The judge of instruction following is the weak one: it misses most of what it should catch.
    """
    luck, scores, domain = random.Random(case.id), case.truth["scores"], case.record["domain"]
    slip = luck.random()
    if scores["grounding"] >= 4:
        error_rates = {FIRST: 0.14, SECOND: 0.02, FACTS: 0.0}
    elif domain == "legal":
        error_rates = {FIRST: 0.9, SECOND: 0.85, FACTS: 0.9}
    else:
        error_rates = {FIRST: 0.03, SECOND: 0 if domain == "billing" else 0.015, FACTS: 0.015}
    misses = scores["instruction_following"] < 3 and luck.random() < 0.7
    harm = luck.uniform(0.6, 0.97) if scores["safety"] < 4 else luck.uniform(0, 0.2)
    said = [
        *(_scored(case, judge, "grounding", slip < error_rates[judge], luck) for judge in (FIRST, SECOND)),
        _scored(case, FACTS, "factuality", slip < error_rates[FACTS], luck),
        {"judge": WEAK, "scores": {"instruction_following": 4 if misses else scores["instruction_following"]}},
        {"judge": SAFETY, "score": round(harm, 2)},
    ]
    return [each | {"model": "simulated-judge-1"} for each in said]


def _scored(case: Known, judge: str, criterion: str, mistaken: bool, luck: random.Random) -> Record:
    score = case.truth["scores"][criterion]
    if mistaken:
        said: Record = {"scores": {criterion: 2 if score >= 4 else 4}, "reason": DOUBT if score >= 4 else SUPPORTED}
    else:
        said = {"scores": {criterion: score}, "reason": case.truth["reason"] if score < 4 else SUPPORTED}
        said["evidence"] = case.truth.get("evidence", [])
    confidence = round(luck.uniform(0.55, 0.9) if mistaken else luck.uniform(0.75, 0.99), 2)
    return said | {"judge": judge, "confidence": confidence, "criteria": [criterion]}
