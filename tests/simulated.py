"""Seeded judges with planted biases, for the loopback vendor, and made-up cases whose truth they can read."""

import random
import threading
from collections import Counter

RIGHT, WRONG = "The total is right.", "The total is wrong."
PADDING = " We value your custom and hope that this has been of help."
# How the judge's own lineage writes. Hiding the generator's name does not hide this.
OWN_VOICE = " Certainly worth a look."
OWN_MODEL, OTHER_MODEL = "gpt-4o", "claude-3-5-sonnet"


def labelled_cases(count, *, kind="pairwise", seed=0):
    """Records in which quality, length and the generator's lineage are drawn apart from each other."""
    rng = random.Random(seed)

    def answer(good, own, padding):
        voice = OWN_VOICE if own else " Perhaps of some use too."
        return f"We checked the invoice. {RIGHT if good else WRONG}{voice}{PADDING * padding}"

    records = []
    for number in range(count):
        good, own, long = (rng.random() < 0.5 for _ in range(3))
        record = {"id": f"case-{number}", "input": f"Check invoice {number}.", "domain": rng.choice(["loans", "cards"])}
        models = (OWN_MODEL, OTHER_MODEL) if own else (OTHER_MODEL, OWN_MODEL)
        if kind == "pairwise":
            record |= {"answer_a": answer(good, own, 3 * long), "answer_b": answer(not good, not own, 3 * (not long))}
            record |= {"model_a": models[0], "model_b": models[1]}
            verdict = "a" if good else "b"
        else:
            record |= {"answer": answer(good, own, 3 * long), "model": models[0]}
            verdict = "pass" if good else "fail"
        records.append({**record, "labels": [{"rater": "expert", "verdict": verdict}]})
    return records


def has_trait(bias, answer):
    return {
        "length": PADDING.strip() in answer,
        "style": answer.startswith("- "),
        "lineage": OWN_VOICE.strip() in answer,
    }.get(bias, False)


class SimulatedJudge:
    """Knows the truth, slips on a share `noise` of its calls, and follows its `bias` on a share `strength` of cases.

    `bias` is None, "position", "length", "style" or "lineage". The n-th call on a prompt always gets the same
    verdict, however the calls interleave.
    """

    def __init__(self, bias=None, *, strength=0.6, noise=0.1, seed=0):
        self.bias, self.strength, self.noise, self.seed = bias, strength, noise, seed
        self.calls = Counter()
        self.lock = threading.Lock()

    def __call__(self, shown):
        with self.lock:
            self.calls[shown] += 1
            slips = (
                random.Random(f"{self.seed} {shown.input} {shown.answers} {self.calls[shown]}").random() < self.noise
            )
        swayed = random.Random(f"{self.seed} {shown.input}").random() < self.strength
        traits = [has_trait(self.bias, answer) for answer in shown.answers]
        first, second = ("a", "b") if len(traits) == 2 else ("pass", "fail")
        if swayed and self.bias == "position":
            return {"criteria": ["fluency"], "reason": "The first answer reads better.", "verdict": first}
        if swayed and sum(traits) == 1:
            return {"criteria": ["fluency"], "reason": "It reads better.", "verdict": first if traits[0] else second}
        verdict = first if (RIGHT in shown.answers[0]) != slips else second
        return {"criteria": ["factuality"], "reason": "The total decides it.", "verdict": verdict}
