"""A seeded walk over every road to authority, by owners who try anything and sign whatever they are offered."""

import random
from contextlib import suppress
from datetime import timedelta
from itertools import cycle

from django.db import transaction
from django.db.models import Q

from calibration.gold.queries import find_version
from calibration.governance.audits import start_regression_audit
from calibration.governance.comparison import NOT_WORSE, Comparison
from calibration.governance.cutover import promote, propose_not_worse, review_difference, roll_back, sign_proposal
from calibration.governance.fixed_sets import cases_of, choose_fixed_set, fixed_set_of
from calibration.governance.policy import GovernancePolicy
from calibration.governance.recorded_runs import receive_run
from calibration.governance.restart import (
    approve_fallback,
    request_restart,
    restart_status,
    sign_restart,
    start_restart_audit,
    suspend_by_owner,
)
from calibration.governance.upkeep import advance_workspace
from calibration.runs.actions import calibrate
from calibration.trust.actions import add_to_scope, certificates_of, declare_slice
from calibration.trust.policy import TrustPolicy
from calibration.trust.summary import act_on_audits
from judgegov.base import journal
from judgegov.base.access.roles import OPERATOR
from judgegov.base.errors import Refused
from review.authority.gate import trust_provisionally
from review.authority.policy import PromotionPolicy
from review.authority.restoring import stop_again
from review.authority.state import Authority
from review.cases.models import Case
from review.cases.parsing import RawRow
from review.criteria.table import build_table
from review.judges.authority_models import Grant, ScopeEntry
from review.judges.queries import find_judge, live_judge
from review.privacy.erasure import erase
from review.routing.models import Decision
from review.routing.policy import RoutingPolicy
from review.teams.actions import Assignment, assign, make_first_judge
from tests import builders as b
from tests.calibration.gold.scenes import gold
from tests.calibration.governance.knocking import OFFERS, knock
from tests.calibration.trust.scenes import answer

SOUND, UNSOUND = ("perfect", "second"), ("stamp", "coin")
CRITERIA = ("grounded", "safety")
GROUNDS = {"basis": "It looks fine.", "remaining_biases": "None known."}
# Under these, every test that a road has of its own lets a rubber stamp or a coin through.
LOOSEST = {
    PromotionPolicy: {"min_agreement": 0.05, "max_fpr": 0.99, "max_fnr": 0.99, "not_worse_margin": 0.9},
    GovernancePolicy: {"min_blind_agreement": 0.05, "max_scoring_delta": 0.99},
    TrustPolicy: {"error_limit": 0.5, "rejection_limit": 0.5},
}


def truth(case_id):
    return "fail" if case_id.endswith("bad") else "pass"


class Walk:
    def __init__(self, seed, first_judge, bad_share, clock, committed):
        self.random, self.bad_share, self.clock, self.committed = random.Random(seed), bad_share, clock, committed
        self.ws = self.workspace(first_judge)
        b.set_policy(self.ws, GovernancePolicy, blind_review_cases=60, fixed_set_cases=50)
        self.evaluation, self.risk = b.member(self.ws, "evaluation_owner"), b.member(self.ws, "risk_owner")
        self.sent, self.unjudged, self.trail, self.offers = 0, [], [], cycle(OFFERS)
        ids = [f"gold-{number}-{'good' if number % 2 else 'bad'}" for number in range(80)]
        labels = {id: [{"rater": "one", "verdict": truth(id), "scores": self.scores(id)}] for id in ids}
        records = [self.record(id) | {"labels": labels[id]} for id in ids]
        version = gold(self.ws, records, purpose="representative", public="made up")
        choose_fixed_set(actor=OPERATOR, workspace=self.ws, source=version)

    def workspace(self, first_judge):
        return b.workspace(judge=first_judge, provisional=False, raters=1, audit_rate=0.2)

    def scores(self, case_id):
        return None

    def verdict(self, judge, case_id):
        coin = random.Random(case_id).choice(["pass", "fail"])
        return {"stamp": "pass", "coin": coin}.get(judge, truth(case_id))

    def judgments(self, case_id, judges=SOUND + UNSOUND):
        return [{"judge": each, "model": each, "verdict": self.verdict(each, case_id)} for each in judges]

    def record(self, case_id):
        return b.record(case_id, judgments=self.judgments(case_id), domain=self.random.choice(["loans", "cards"]))

    def new_ids(self, count):
        self.sent += count
        kinds = ("bad" if self.random.random() < self.bad_share else "good" for _ in range(count))
        return [f"case-{self.sent - number}-{kind}" for number, kind in enumerate(kinds)]

    def any_judge(self):
        return find_judge(self.ws, self.random.choice(SOUND + UNSOUND))

    # What happens.

    def traffic(self):
        b.send(self.ws, map(self.record, self.new_ids(70)))
        self.review()

    def review(self):
        answer(self.ws, truth, scores=self.scores)
        advance_workspace(self.ws)
        act_on_audits(self.ws)

    def outage(self):
        failed = [{"judge": each, "error": "Timed out."} for each in SOUND + UNSOUND]
        self.unjudged += (ids := self.new_ids(10))
        b.send(self.ws, [b.record(id, judgments=failed) for id in ids])

    def late_verdicts(self):
        b.send(self.ws, [{"id": id, "judgments": self.judgments(id)} for id in self.unjudged])
        self.unjudged = []

    def erasure(self):
        """Of failures, which is what would flatter a judge that passed them."""
        failures = Case.objects.filter(workspace=self.ws, origin="traffic", external_id__endswith="bad")
        erase(actor=OPERATOR, workspace=self.ws, case_ids=list(failures.values_list("pk", flat=True)[:5]))

    def policy_change(self):
        kind, loose = self.random.choice(list(LOOSEST.items()))
        defaults = {name: getattr(kind(), name) for name in loose}
        b.set_policy(self.ws, kind, **self.random.choice([loose, loose, defaults]))

    def loosen(self):
        for kind, loose in LOOSEST.items():
            b.set_policy(self.ws, kind, **loose)

    def rule_change(self):
        b.set_policy(self.ws, RoutingPolicy, hard_type=self.random.random() < 0.5)

    def weeks_pass(self):
        self.clock.shift(timedelta(days=20))

    def restore(self):
        """A rollback stands for the restore: one step is lost, and only the journal knows of it."""
        with transaction.atomic():
            self.take(self.random.choice([self.suspend, self.traffic, self.regression_audit]))
            transaction.set_rollback(True)
        stop_again(journal.read())

    def suspend(self):
        suspend_by_owner(actor=self.risk, workspace=self.ws, reason="A complaint.")

    # The roads.

    def provisional(self):
        had_its_chance = bool(self.ws.suspensions.filter(criterion="") or self.ws.grants.exclude(kind="certified"))
        trust_provisionally(actor=self.risk, judge=live_judge(self.ws))
        assert not had_its_chance, self.trail

    def certificate(self):
        with suppress(Refused):
            declare_slice(actor=self.risk, workspace=self.ws, slice_={"domain": "loans"})
        self.traffic()
        for each in certificates_of(self.ws).filter(ended_at=None):
            add_to_scope(actor=self.risk, certificate=each)

    def calibration(self, judge=None):
        calibrate(actor=OPERATOR, judge=judge or live_judge(self.ws), version=find_version(self.ws, "set"))

    def cutover(self, judge=None):
        self.calibration(judge := judge or self.any_judge())
        for each in Comparison(judge).unreviewed_misses[:3]:
            review_difference(actor=self.evaluation, judge=judge, case_id=each.candidate.case, finding="candidate")
        comparison = Comparison(judge)
        asked = {"actor": self.evaluation, "judge": judge, "evidence": comparison.evidence, **GROUNDS}
        if comparison.obstacles() and not comparison.obstacles(NOT_WORSE):
            proposal = propose_not_worse(occasion="cheaper_model", **asked)
            sign_proposal(actor=self.risk, proposal=proposal, role="risk_owner")
        else:
            promote(**asked)

    def rollback(self):
        roll_back(actor=self.risk, workspace=self.ws, reason="No better.")

    def fallback(self):
        self.calibration(judge := self.any_judge())
        approve_fallback(actor=self.risk, judge=judge)

    def regression_audit(self):
        start_regression_audit(actor=OPERATOR, judge=(judge := live_judge(self.ws)))
        self.finish_audit(judge)

    def restart(self, judge=None):
        judge = judge or self.any_judge()
        asked = {"cause": f"Cause {len(self.trail)}.", "impacts": ["low", "medium"]}
        request_restart(actor=self.evaluation, judge=judge, vendor_update=not judge.is_live, **asked)
        self.traffic()
        start_restart_audit(actor=self.evaluation, workspace=self.ws)
        self.finish_audit(judge)
        for actor, role in ((self.evaluation, "evaluation_owner"), (self.risk, "risk_owner")):
            sign_restart(actor=actor, workspace=self.ws, evidence=restart_status(self.ws).evidence, role=role)

    def finish_audit(self, judge):
        ids = cases_of(fixed_set_of(self.ws)).values_list("external_id", flat=True)
        names = [each.name for each in judge.sources]
        rows = [RawRow("record", {"id": id, "judgments": self.judgments(id, names)}) for id in ids]
        receive_run(actor=OPERATOR, judge=judge, rows=rows)
        self.review()

    # The walk.

    def steps(self):
        events = [self.traffic, self.outage, self.late_verdicts, self.erasure, self.rule_change, self.weeks_pass]
        events += [self.policy_change, self.policy_change, self.restore]
        if Authority(self.ws).suspension:
            return [*events, self.cutover, self.rollback, *[self.restart] * 8]
        roads = [self.certificate, self.calibration, self.cutover, self.rollback, self.fallback, self.regression_audit]
        return [*events, *roads, *roads, self.provisional, self.suspend, self.suspend]

    def take(self, step, *arguments):
        self.trail.append(step.__name__)
        with self.committed(execute=True), suppress(Refused):
            step(*arguments)
        self.check()
        self.check_grants()
        knock(live_judge(self.ws), next(self.offers), self.trail)

    def go(self, count):
        for _ in range(count):
            self.take(self.random.choice(self.steps()))

    def check(self):
        on_an_owners_word = Q(kind="provisional", road__in=["owner", "rollback"], grounds__isnull=True)
        unsound = {"judge__workspace": self.ws, "judge__name__in": UNSOUND}
        assert not Grant.objects.filter(**unsound).exclude(on_an_owners_word).exists(), self.trail
        assert not ScopeEntry.objects.filter(**unsound, effect="allow").exists(), self.trail

    def check_grants(self):
        kinds = list(self.ws.grants.filter(revoked_at=None).values_list("kind", flat=True))
        assert len(kinds) <= 1, self.trail
        if self.ws.suspensions.filter(lifted_at=None, criterion="").exists():
            assert kinds in ([], ["fallback"]), self.trail

    def roads_taken(self):
        return set(self.ws.grants.values_list("road", flat=True))


class TeamWalk(Walk):
    """A sound judge of groundedness catches half of the failures, which flatters whoever sits beside it for safety."""

    def workspace(self, first_judge):
        table = build_table({"criteria": [{"key": key, "pass_mark": 3, "critical": True} for key in CRITERIA]})
        ws = b.workspace(judge="", table=table, provisional=False, raters=1, audit_rate=0.2)
        seats = [Assignment(judge=name, criterion="safety") for name in dict.fromkeys([first_judge, *SOUND, *UNSOUND])]
        # The last that has not spoken yet takes the seat.
        assign(actor=OPERATOR, workspace=ws, assignments=[Assignment(judge="fair", criterion="grounded"), *seats[::-1]])
        return ws

    def scores(self, case_id):
        failed = CRITERIA[int(case_id.split("-")[1]) // 2 % 2] if truth(case_id) == "fail" else None
        return {key: 1 if key == failed else 3 for key in CRITERIA}

    def verdict(self, judge, case_id):
        if judge in UNSOUND:
            return super().verdict(judge, case_id)
        return "pass" if self.scores(case_id)["grounded" if judge == "fair" else "safety"] == 3 else "fail"

    def judgments(self, case_id, judges=("fair", *SOUND, *UNSOUND)):
        return super().judgments(case_id, judges)

    def restart(self, judge=None):
        super().restart(judge or (live_judge(self.ws) if Authority(self.ws).suspension else None))

    def suspend_member(self):
        judge = Authority(self.ws).members["safety"]
        suspend_by_owner(actor=self.risk, workspace=self.ws, reason="A complaint.", judge=judge)

    def reassign(self):
        assign(actor=OPERATOR, workspace=self.ws, assignments=[Assignment(judge=self.any_judge().name)])

    def make_live(self):
        make_first_judge(actor=OPERATOR, judge=self.any_judge())

    def steps(self):
        own = [self.suspend_member, self.reassign, self.make_live, self.traffic]
        return [*super().steps(), *own, *[self.restart] * 8 * bool(Authority(self.ws).suspended_criteria)]

    def check(self):
        """A team may keep its grant while a member changes, so this looks at the approvals themselves."""
        unsound = [find_judge(self.ws, name).pk for name in UNSOUND]
        on_an_owners_word = Q(grant__kind="provisional", grant__grounds__isnull=True)
        approvals = Decision.objects.filter(workspace=self.ws, outcome="pass", grant__judge__parts__overlap=unsound)
        assert not approvals.exclude(on_an_owners_word).exists(), self.trail
