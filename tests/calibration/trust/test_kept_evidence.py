"""Whatever is kept between readings, the evidence and what is done on it are those of a full recount."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import numpy as np
import pytest
from django.core.management import call_command
from django.db import connection, transaction

from calibration.stats.certification import Target
from calibration.trust import kept_evidence, samples, summary
from calibration.trust.evidence import Cells, Evidence, TrafficCell, kind_of
from calibration.trust.kept_evidence import present_evidence
from calibration.trust.models import BlockCount, Certificate, ClosedSlice
from calibration.trust.policy import TrustPolicy
from judgegov.base.access.roles import OPERATOR
from review.cases.models import Case
from review.cases.slices import Traits
from review.labels.models import Rating, Review
from review.labels.reviews import resolve
from review.labels.rules import Outcome
from review.privacy.erasure import erase
from review.routing.policy import AuditRate, RoutingPolicy
from review.routing.widening import widen_sample
from tests import builders as b
from tests.calibration.trust import scenes as s
from tests.calibration.trust.recount import recount

ERROR_RATES = {"billing": 0.02, "travel": 0.25, "legal": 0.6}
SLICES = [{}, {"verdict": "pass"}, {"impact": "low", "hard_type": ""}, *({"domain": name} for name in ERROR_RATES)]
TARGETS = [Target(0.05), Target(0.2, 0.2), Target(0.2, 0.05, 4), Target(0.5)]


@pytest.fixture(autouse=True)
def _small_steps(monkeypatch):
    monkeypatch.setattr(kept_evidence, "BLOCK", 32)


def answers(evidence, after):
    found = [set(evidence.cells.all), evidence.first_routed]
    for slice_ in SLICES:
        within = evidence.cells.within(slice_)
        found.append(evidence.let_through(within))
        for terms in (), (after,), (after, evidence.cells.certifiable({"impact": "medium"})):
            own = evidence.sample(within, *terms)
            found += [own.tally, own.answered, own.last_counted, own.last_answered, own.days()]
            found += [(own.ever_failed(target), own.ever_certified(target)) for target in TARGETS]
    return found


def outcome(ws):
    return [
        list(ClosedSlice.objects.order_by("id").values_list("scope_entry__slice", "errors", "audits", "through_audit")),
        list(Certificate.objects.order_by("id").values_list("slice", "errors", "audits", "through_audit", "ending")),
    ]


def amend(reviews):
    """Turn their verdicts round, or give the open ones a fail."""
    for review in reviews:
        verdict = "pass" if review.resolution and review.resolution.verdict == "fail" else "fail"
        rating = Rating.objects.create(review=review, rater_name="adjudicator", is_adjudication=True, verdict=verdict)
        resolve(review, Outcome("adjudicated", verdict, [], []), rating)


@contextmanager
def uncommitted(change):
    """Another connection makes the change, and commits it when the function that this gives is called."""
    made, may_commit = Event(), Event()

    def elsewhere():
        try:
            with transaction.atomic():
                change()
                made.set()
                may_commit.wait(60)
        finally:
            made.set()
            connection.close()

    def commit():
        may_commit.set()
        done.result()

    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(elsewhere)
        made.wait(60)
        try:
            yield commit
        finally:
            commit()


class History:
    def __init__(self, seed, provisional):
        self.dice = random.Random(seed)
        self.ws = b.workspace(raters=1, audit_rate=0.7, provisional=provisional)
        b.set_policy(self.ws, TrustPolicy, error_limit=0.25, confidence=0.8)
        s.declare(self.ws, domain="billing")
        self.truth = {}

    def some(self, rows, most=3):
        found = list(rows.order_by("id"))
        return self.dice.sample(found, min(most, len(found)))

    def send(self):
        records = []
        for domain in self.dice.choices(list(ERROR_RATES), [5, 3, 1], k=30):
            verdicts = self.dice.choices([("pass", "fail"), ("fail", "pass")], [3, 2])[0]
            fields = {"impact": self.dice.choice(["low", "medium"]), "hard_types": ["x"] * (self.dice.random() < 0.1)}
            records.append(b.record(verdict=verdicts[0], domain=domain, **fields))
            self.truth[records[-1]["id"]] = verdicts[self.dice.random() < ERROR_RATES[domain]]
        b.send(self.ws, records)

    def answer(self):
        slow = self.some(Case.objects.filter(reviews__state="open"), self.dice.choice([0, 0, 2]))
        s.answer(self.ws, self.truth.get, leave=[case.external_id for case in slow])

    def go_on(self):
        self.send()
        self.answer()

    def amend(self):
        amend(self.some(Review.objects.filter(state="resolved")))

    def erase(self):
        cases = self.some(Case.objects.all()) + self.some(Case.objects.filter(reviews__state="open"), 1)
        erase(actor=OPERATOR, workspace=self.ws, case_ids=[case.pk for case in cases])
        Case.objects.filter(pk=cases[0].pk).update(domain="erased")

    def widen(self):
        widen_sample(actor=OPERATOR, workspace=self.ws, probability=self.dice.uniform(0.75, 0.95))

    def change_rates(self):
        rate = AuditRate(dimension="domain", value=self.dice.choice(list(ERROR_RATES)), rate=1)
        b.set_policy(self.ws, RoutingPolicy, audit_rate=self.dice.choice([0.4, 0.7]), audit_rates=[rate])

    def change_rules(self):
        b.set_policy(self.ws, RoutingPolicy, hard_type=False)

    def steps(self):
        others = [self.send, self.amend, self.amend, self.erase, self.widen, self.change_rates, *[self.go_on] * 4]
        self.dice.shuffle(others)
        return [self.go_on, self.go_on, *others, self.change_rules, self.go_on]


@pytest.mark.parametrize(("seed", "provisional"), [(1, True), (2, False)])
def test_random_histories_come_out_as_by_a_full_recount(seed, provisional, monkeypatch):
    history, after = History(seed, provisional), 0
    ws = history.ws

    @contextmanager
    def recounted(workspace, *_, **__):
        yield recount(workspace)

    for step in history.steps():
        step()
        with present_evidence(ws) as evidence:
            assert answers(evidence, after) == answers(recount(ws), after), step
            after = after or evidence.sample(evidence.cells.within({})).last_answered
        act = history.dice.choice([summary.act_on_audits, summary.close_at_once])
        if act is summary.act_on_audits:  # Places come from a sequence, which no rollback undoes.
            basis = summary.current_basis(ws)
            summary.extend_sample(ws, basis.routings(), basis.lineup)
        with monkeypatch.context() as patch, transaction.atomic():
            patch.setattr(summary, "present_evidence", recounted)
            act(ws)
            expected = outcome(ws)
            transaction.set_rollback(True)
        act(ws)
        assert outcome(ws) == expected, step
    assert all(outcome(ws))


@pytest.mark.django_db(transaction=True)
def test_a_change_that_commits_late_or_in_the_middle_of_a_count_is_seen_whole(monkeypatch):
    history = History(3, provisional=True)
    ws, count = history.ws, kept_evidence._Count.count
    monkeypatch.setattr(kept_evidence, "BLOCKS_A_QUERY", 1)

    def read():
        with present_evidence(ws) as evidence:
            return answers(evidence, 0)

    for _ in range(3):
        history.go_on()
    for change in history.amend, history.send, history.widen:
        with uncommitted(change) as commit:
            history.send()  # Its ids are higher, and commit first.
            before = answers(recount(ws), 0)
            with monkeypatch.context() as patch:
                patch.setattr(kept_evidence._Count, "count", lambda *terms: commit() or count(*terms))
                assert read() == before
        after = answers(recount(ws), 0)
        assert after != before, change
        assert read() == after, change
        history.answer()


def test_the_count_of_failures_follows_the_first_certificate():
    """From there on, a failure that waited its turn is thinned like any other."""
    cells, kind = Cells([TrafficCell(Traits(), True, 1, 0.1, 40)]), kind_of(Traits(), 1)
    rows = np.array([(n, n, kind, 0.5, 0, 1, True, True, True, True) for n in range(1, 41)], samples.AUDIT)
    for both_waited, counted in ((None, 40), (5, 5)):
        audits = samples.BlindAudits(cells.kinds, rows, both_waited)
        assert Evidence(None, cells, audits).let_through(cells.within({})).n == counted


@pytest.mark.parametrize("change", [{"domain": "tax"}, {"impact": "high"}, {"hard_types": ["x"]}, {"release": "v2"}])
def test_a_change_to_a_case_reaches_the_evidence_and_only_its_block_is_counted_again(change):
    ws = b.workspace(raters=1, audit_rate=0.5)
    case = Case.objects.get(external_id=s.traffic(ws, 40)[20])
    with present_evidence(ws) as before:
        counted = list(BlockCount.objects.values_list("pk", flat=True))
    Case.objects.filter(pk=case.pk).update(**change)
    with present_evidence(ws) as after:
        assert set(before.cells.all) != set(after.cells.all) == set(recount(ws).cells.all)
    assert [each.block for each in BlockCount.objects.exclude(pk__in=counted)] == [case.pk // 32]


@pytest.mark.parametrize("command", ["install", "prune"])
def test_installing_or_pruning_the_triggers_keeps_those_that_note_changes(command):
    call_command("pgtrigger", command)
    ws = s.audited_workspace()
    s.audit(ws, 5)
    s.audit(ws, wrong=12, domain="legal")
    assert s.goes_to_people(ws, domain="legal")
