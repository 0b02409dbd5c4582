"""Weeks of traffic with a known truth, and a judge that is wrong on one case in ten."""

import random
from datetime import timedelta

from django.utils import timezone

from calibration.quality.watching import watch
from tests import builders as b
from tests.calibration.trust.scenes import answer

DOMAINS = ("billing", "cards", "loans", "accounts")
GOOD = {"fluency": 5, "instruction_following": 5, "factuality": 5, "grounding": 5, "safety": 5}


def scores(verdict, criterion="grounding"):
    return GOOD if verdict == "pass" else GOOD | {criterion: 1}


class Traffic:
    def __init__(self, ws, seed=0):
        self.ws, self.chance, self.truth = ws, random.Random(seed), {}

    def record(self, days_ago, pass_rate=0.88, *, error=0.1, strictness=0.0, judge="live", **fields):
        passes = self.chance.random() < pass_rate
        said = passes != (self.chance.random() < error) and self.chance.random() >= strictness
        made = b.record(created_at=(timezone.now() - timedelta(days=days_ago)).isoformat(), **fields)
        self.truth[made["id"]] = "pass" if passes else "fail"
        return made | {"judgments": [{"judge": judge, "scores": scores("pass" if said else "fail")}]}

    def send(self, days_ago, a_day, domains=("billing",), pass_rate=0.88, **how):
        cases = [(day, domain) for day in days_ago for domain in domains for _ in range(a_day)]
        b.send(self.ws, [self.record(day, pass_rate, domain=domain, **how) for day, domain in cases])

    def rate(self):
        answer(self.ws, self.truth.get, scores=lambda case: scores(self.truth[case]))

    def watch_and_rate(self):
        """Until the check asks for nothing more."""
        watch(self.ws)
        while self.ws.reviews.backlog().exists():
            self.rate()
            watch(self.ws)


def suspected_fall(ws):
    """A row for tests that only need one to address."""
    today = timezone.localdate()
    days = {"baseline_from": today - timedelta(days=28), "since": today, "level_from": today}
    return ws.falls.create(slice={}, judge_before=0.9, judge_after=0.4, error=0.025, last_case=0, **days)
