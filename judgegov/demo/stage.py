"""What the demo's stories use: a clock that can be set back, accounts, and simulated raters."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta

import time_machine
from django.utils import timezone

from calibration.agreement import checks
from calibration.agreement.checks import add_known_answers, mix_in_checks
from calibration.agreement.models import RaterCheck
from calibration.gold.models import GoldVersion
from calibration.gold.queries import find_version
from calibration.governance.comparison import Comparison
from calibration.governance.cutover import promote
from calibration.governance.fixed_sets import cases_of, require_fixed_set
from calibration.governance.policy import GovernancePolicy
from calibration.governance.recorded_runs import receive_run
from calibration.runs.actions import calibrate
from judgegov.base.access.actions import find_user, set_roles
from judgegov.base.access.models import Role, Workspace
from judgegov.base.access.roles import OPERATOR, Actor, Channel
from judgegov.base.policies.actions import revise
from judgegov.demo.cases import Known, Record, dice
from review.authority.policy import PromotionPolicy
from review.cases.parsing import RawRow
from review.cases.records import LabelRecord
from review.imports.actions import import_records
from review.imports.options import ImportOptions
from review.judges.models import Judge
from review.judges.queries import find_judge
from review.labels.models import Review
from review.labels.rules import unswap
from review.labels.seats import claim_seat
from review.rating.actions import adjudicate, submit_rating
from review.routing import actions

DAYS = 60
GOLD = "launch-sample"
SIMULATED_RATERS = ("simulated-rater-1", "simulated-rater-2", "simulated-rater-3")
RATER_ERROR = 0.015
Judging = Callable[[Known], list[Record]]


def account_name(role: str) -> str:
    return f"demo-{role.replace('_', '-')}"


class Clock:
    def __init__(self, traveller: time_machine.Traveller, days_ago: int) -> None:
        self._traveller, self._today = traveller, timezone.now() + timedelta(days=days_ago)

    def moment(self, days_ago: float) -> datetime:
        # Each day's work starts early enough to be over before the real present.
        return self._today - timedelta(days=days_ago, hours=3)

    def set(self, *, days_ago: float) -> None:
        self._traveller.move_to(self.moment(days_ago))

    def pass_seconds(self, seconds: float) -> None:
        self._traveller.shift(timedelta(seconds=seconds))


def reseed() -> None:
    actions.draws, checks.draws = random.Random(1), random.Random(1)
    dice.seed(1)


@contextmanager
def simulation() -> Iterator[Clock]:
    """Seeded, so that every installation tells the same story."""
    unpredictable = actions.draws, checks.draws
    reseed()
    try:
        with time_machine.travel(timezone.now() - timedelta(days=DAYS + 1)) as traveller:
            yield Clock(traveller, DAYS + 1)
    finally:
        actions.draws, checks.draws = unpredictable


class Stage:
    def __init__(self, workspace: Workspace, clock: Clock) -> None:
        self.workspace, self.clock = workspace, clock
        self.known: dict[str, Known] = {}
        self.people = {role: self._join(account_name(role), role) for role in Role}
        self.raters = [self._join(name, Role.REVIEWER) for name in SIMULATED_RATERS]
        self.owner, self.admin = self.people[Role.EVALUATION_OWNER], self.people[Role.ADMIN]
        revise(actor=self.owner, workspace=workspace, policy=PromotionPolicy(gold_sets=(GOLD,)))
        revise(
            actor=self.owner, workspace=workspace, policy=GovernancePolicy(blind_review_cases=60, audit_every_days=60)
        )

    def judge(self, name: str) -> Judge:
        return find_judge(self.workspace, name)

    def send(self, cases: Iterable[Known], judging: Judging, *, labelled: bool = False) -> None:
        options = ImportOptions(rights=["gold", "export"], basis="Written for the demo")
        self._import(self._records(cases, judging, labelled=labelled), options)

    def send_gold(self, cases: Iterable[Known], judging: Judging) -> GoldVersion:
        records = self._records(cases, judging, labelled=True)
        self._import(records, ImportOptions(public="The judgegov demo", gold=GOLD, purpose="representative"))
        return find_version(self.workspace, GOLD)

    def send_run(self, judge: str, judging: Judging) -> None:
        """The pipeline's fresh judgments of the fixed set: a canary run."""
        names = cases_of(require_fixed_set(self.workspace)).values_list("external_id", flat=True)
        rows = [RawRow(name, {"id": name, "judgments": judging(self.known[name])}) for name in names]
        receive_run(actor=self.people[Role.PIPELINE], judge=self.judge(judge), rows=rows)

    def calibrate(self, judge: str, gold: str = GOLD) -> None:
        calibrate(actor=self.owner, judge=self.judge(judge), version=find_version(self.workspace, gold))

    def promote(self, judge: str, basis: str, remaining_biases: str) -> None:
        evidence = Comparison(self.judge(judge)).evidence
        promote(
            actor=self.owner, judge=self.judge(judge), evidence=evidence, basis=basis, remaining_biases=remaining_biases
        )

    def qualify_raters(self) -> None:
        """The visitor's account too: unqualified, its first cases would be checks, which decide nothing."""
        add_known_answers(actor=self.admin, workspace=self.workspace, sample=20)
        mix_in_checks(self.workspace)
        for rater in [*self.raters, self.people[Role.REVIEWER]]:
            for _ in range(RaterCheck.objects.filter(workspace=self.workspace, rater=rater.person).count()):
                self.rate_one(rater)

    def work_the_queue(self) -> None:
        for rater in dice.sample(self.raters, 2):
            while self.rate_one(rater, mistaken=dice.random() < RATER_ERROR):
                pass
        split = Review.objects.filter(workspace=self.workspace, state=Review.State.ADJUDICATION).select_related("case")
        for review in split.order_by("id"):
            answer = LabelRecord(rater="simulated", **self.known[review.case.external_id].truth)
            adjudicate(
                actor=self.people[Role.ADJUDICATOR], workspace=self.workspace, review_id=review.pk, answer=answer
            )

    def leave_first_ratings(self) -> None:
        """Every open review gets one rating, so that the visitor's can decide it; two are left split."""
        while self.rate_one(self.raters[0]):
            pass
        for _ in range(2):
            self.rate_one(self.raters[1], mistaken=True)

    def rate_one(self, rater: Actor, *, mistaken: bool = False) -> bool:
        seat = claim_seat(actor=rater, workspace=self.workspace)
        if seat is None:
            return False
        self.clock.pass_seconds(dice.lognormvariate(3.8, 0.4))
        answer = LabelRecord(rater="simulated", **self.known[seat.review.case.external_id].opinion(mistaken=mistaken))
        shown = unswap(answer) if seat.swapped else answer
        submit_rating(actor=rater, workspace=self.workspace, seat_id=seat.pk, answer=shown)
        return True

    def _records(self, cases: Iterable[Known], judging: Judging, *, labelled: bool) -> list[Record]:
        records = []
        for case in list(cases):
            self.known[case.id] = case
            labels = {"labels": [{"rater": "model-labelled", **case.truth}]} if labelled else {}
            records.append(case.record | {"judgments": judging(case)} | labels)
        return records

    def _import(self, records: Sequence[Record], options: ImportOptions) -> None:
        rows = [RawRow(record["id"], record) for record in records]
        import_records(rows, actor=self.admin, workspace=self.workspace, options=options)

    def _join(self, username: str, role: str) -> Actor:
        user = find_user(username)
        set_roles(actor=OPERATOR, workspace=self.workspace, user=user, roles=[role])
        return Actor(user, Channel.BROWSER, recently_authenticated=True)
