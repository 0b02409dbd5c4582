"""A workspace with recorded judges, small limits and everyone that governance needs."""

from calibration.gold.queries import find_version
from calibration.governance.comparison import Comparison
from calibration.governance.cutover import promote
from calibration.governance.fixed_sets import cases_of, choose_fixed_set, fixed_set_of
from calibration.governance.policy import GovernancePolicy
from calibration.governance.recorded_runs import receive_run
from calibration.governance.restart import (
    request_restart,
    restart_status,
    sign_restart,
    start_restart_audit,
    suspend_by_owner,
)
from calibration.governance.upkeep import advance_workspace
from calibration.runs.actions import calibrate
from judgegov.base.access.roles import OPERATOR
from review.cases.parsing import RawRow
from review.judges.queries import find_judge
from tests import builders as b
from tests.calibration.gold.scenes import gold
from tests.repeating import set_once

OTHER = {"pass": "fail", "fail": "pass"}
# The fewest cases at which a faultless judge clears these limits.
SMALL = {
    "min_cases": 10,
    "blind_review_cases": 10,
    "fixed_set_cases": 30,
    "min_blind_agreement": 0.7,
}


def truth(case_id):
    return "pass" if int(str(case_id).rpartition("-")[2]) % 2 else "fail"


def said(judge, case_id, wrong=False, model=""):
    verdict = truth(case_id)
    return {"judge": judge, "model": model or f"{judge}-1", "verdict": OTHER[verdict] if wrong else verdict}


@set_once
def _set_up(purpose, **routing):
    ws = b.workspace(**{"raters": 1, **routing})
    b.set_policy(ws, GovernancePolicy, **SMALL)
    people = [b.member(ws, role) for role in ("evaluation_owner", "risk_owner", "reviewer")]
    return ws, people, gold(ws, map(Scene.gold_record, range(160)), purpose=purpose, public="made up")


class Scene:
    """`live` wrongly fails 8 of 160 gold cases; `better` has them all right; `twin` is the same as `live`."""

    def __init__(self, purpose="representative", **routing):
        self.ws, (self.evaluation, self.risk, self.reviewer), self.version = _set_up(purpose, **routing)
        self.sent = 0

    @staticmethod
    def gold_record(number):
        id, strict = f"gold-{number}", number < 16 and number % 2 == 1
        judgments = [said("live", id, strict), said("twin", id, strict), said("better", id)]
        return b.record(id, judgments=judgments, labels=[{"rater": "one", "verdict": truth(id)}])

    def judge(self, name):
        return find_judge(self.ws, name)

    def calibrate(self, name, gold="set"):
        return calibrate(actor=OPERATOR, judge=self.judge(name), version=find_version(self.ws, gold))

    def fail_thresholds(self, name):
        """On a second representative set, every case of which the judge has wrong."""
        ids = [f"hard-{number}" for number in range(50)]
        records = [
            b.record(id, judgments=[said(name, id, True)], labels=[{"rater": "one", "verdict": truth(id)}])
            for id in ids
        ]
        gold(self.ws, records, name="hard", purpose="representative", public="made up")
        return self.calibrate(name, "hard")

    def promote(self, name="better"):
        self.calibrate(name)
        evidence = Comparison(self.judge(name)).evidence
        grounds = {"basis": "A clearer rubric.", "remaining_biases": "None known."}
        return promote(actor=self.evaluation, judge=self.judge(name), evidence=evidence, **grounds)

    def traffic(self, count, judges=("live",), wrong=False, model="", **fields):
        ids = [f"case-{self.sent + number}" for number in range(count)]
        self.sent += count
        b.send(self.ws, [b.record(id, judgments=[said(j, id, wrong, model) for j in judges], **fields) for id in ids])
        return ids

    def fix_set(self):
        return choose_fixed_set(actor=OPERATOR, workspace=self.ws, source=self.version)

    def batch(self, name="live", changed=0, model=""):
        """The judge's standing verdicts on the fixed set, with the first `changed` turned over."""
        ids = cases_of(fixed_set_of(self.ws)).values_list("external_id", flat=True)
        records = []
        for place, id in enumerate(ids):
            usual = self.gold_record(int(id.rpartition("-")[2]))["judgments"][0 if name == "live" else 2]
            judgments = [said(name, id, (usual["verdict"] != truth(id)) != (place < changed), model)]
            records.append({"id": id, "judgments": judgments})
        return records

    def send_run(self, name="live", **options):
        rows = [RawRow("record", record) for record in self.batch(name, **options)]
        return receive_run(actor=OPERATOR, judge=self.judge(name), rows=rows)

    def review(self, truth=truth):
        b.drain(self.ws, [self.reviewer], truth)
        advance_workspace(self.ws)

    def suspend(self):
        return suspend_by_owner(actor=self.risk, workspace=self.ws, reason="A complaint.")

    def request_restart(self, name="live", **changes):
        asked = {"cause": "The prompt was truncated.", "impacts": ["low", "medium"], **changes}
        return request_restart(actor=self.evaluation, judge=self.judge(name), **asked)

    def ready_to_sign(self, truth=truth):
        self.fix_set()
        self.traffic(10)
        self.suspend()
        self.request_restart()
        start_restart_audit(actor=self.evaluation, workspace=self.ws)
        self.send_run()
        self.review(truth)
        return restart_status(self.ws)

    def sign(self, actor, role, evidence=None, **options):
        evidence = evidence or restart_status(self.ws).evidence
        return sign_restart(actor=actor, workspace=self.ws, evidence=evidence, role=role, **options)
