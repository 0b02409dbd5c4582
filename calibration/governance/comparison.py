"""A candidate beside the live judge: on every gold set that it must pass, and on real traffic."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from django.db.models import Exists, OuterRef
from django.utils import timezone

from calibration.gold.models import GoldVersion
from calibration.governance.models import DifferenceReview, RegressionAudit
from calibration.runs.consequences import grounds_in
from calibration.runs.models import Calibration
from calibration.runs.observing import votes_of
from calibration.runs.queries import is_current, latest_calibration, required_versions
from calibration.runs.wording import HEADLINES, conclusion, plural
from calibration.stats.gates import Result, combine
from calibration.stats.promotion import DECISIONS, GateDecision
from calibration.stats.scoring import Observation
from judgegov.base.audit.digests import digest_of
from judgegov.base.db import any_of
from judgegov.base.errors import Conflict
from judgegov.base.policies.queries import current
from review.authority import gate
from review.authority.grounds import Grounds, truths_for
from review.authority.policy import PromotionPolicy
from review.authority.state import Authority
from review.cases.models import Impact, readable
from review.judges.authority_models import Grant
from review.judges.homework import homework_among
from review.judges.models import Judge, Judgment
from review.judges.queries import model_changed, other_model
from review.routing.models import Routing

RECENT_TRAFFIC = 2000
BETTER, NOT_WORSE = "beats_baseline", "not_worse"


@dataclass(frozen=True)
class OnSet:
    """`calibration` is None unless one rests on the present baseline, limits, cases and judgments."""

    name: str
    version: GoldVersion | None
    calibration: Calibration | None
    outdated: bool = False

    def result(self, route: str = BETTER) -> Result:
        return self.calibration.gate_by(route).result if self.calibration else Result.INSUFFICIENT

    @property
    def decision(self) -> GateDecision:
        return DECISIONS[self.result()]

    def reason(self, route: str = BETTER) -> str:
        if self.calibration:
            return conclusion(self.calibration, self.calibration.gate_by(route))[1]
        if self.version is None:
            return "The policy names this gold set, but it has no cases."
        if self.outdated:
            return "Its calibration is out of date: the live judge, the limits, the cases or the verdicts have changed."
        return "It has not been calibrated on this set."


@dataclass(frozen=True)
class Difference:
    """A case on which the two judges' outcomes differ. Without a human verdict, `truth` is empty."""

    candidate: Observation
    baseline: Observation
    source: str
    sealed: bool = False

    @property
    def is_new_major_miss(self) -> bool:
        return self.candidate.missed_major and not self.baseline.missed_major


@dataclass(frozen=True)
class ShadowTraffic:
    """Recent cases that both judged, and those of them in the random blind sample."""

    candidate: list[Observation]
    baseline: list[Observation]
    sampled: set[int]

    def audited(self, side: Sequence[Observation]) -> list[Observation]:
        return [seen for seen in side if seen.case in self.sampled]


class Comparison:
    def __init__(self, judge: Judge) -> None:
        self.judge, self.workspace = judge, judge.workspace
        baseline = Authority(self.workspace).incumbent(judge)
        if baseline is None:
            raise Conflict("This workspace has no live judge to compare with. Appoint its first on the judge's page.")
        if baseline == judge:
            raise Conflict(f"{judge} is the live judge, which other judges are compared with.")
        self.baseline = baseline
        self.sets = [self._on_set(name, version) for name, version in required_versions(self.workspace).items()]
        self.calibrations = [each.calibration for each in self.sets if each.calibration]
        self.evidence = digest_of([judge.pk, baseline.pk, [each.evidence for each in self.calibrations]])

    def _on_set(self, name: str, version: GoldVersion | None) -> OnSet:
        latest = latest_calibration(self.judge, version) if version else None
        if latest and version and is_current(latest, version):
            return OnSet(name, version, latest)
        return OnSet(name, version, None, outdated=latest is not None)

    def decision(self, route: str = BETTER) -> GateDecision:
        return DECISIONS[combine(each.result(route) for each in self.sets)]

    def conclusion(self, route: str = BETTER) -> tuple[str, str]:
        """The reason comes from the set that speaks most against the candidate, missed failures first."""
        if model := other_model(self.judge):
            return HEADLINES[GateDecision.INSUFFICIENT], model_changed(self.judge, model)
        if not self.sets:
            return HEADLINES[GateDecision.INSUFFICIENT], "There is no gold set to compare the judges on."

        def gravity(each: OnSet) -> tuple[bool, int]:
            misses = each.calibration and each.calibration.gate.no_more_missed_failures.result == Result.FAIL
            return bool(misses), [Result.PASS, Result.INSUFFICIENT, Result.FAIL].index(each.result(route))

        worst = max(self.sets, key=gravity)
        decision = self.decision(route)
        where = f" (gold set {worst.name})" if len(self.sets) > 1 or not worst.calibration else ""
        if decision == GateDecision.PROMOTE and where:
            return HEADLINES[decision], f"It passes every check on all {len(self.sets)} gold sets."
        return HEADLINES[decision] + where, worst.reason(route)

    @cached_property
    def traffic(self) -> ShadowTraffic:
        judged = Judgment.objects.filter(case=OuterRef("case"), judge=self.judge, run=None)
        recent = Routing.objects.traffic().filter(workspace=self.workspace)
        recent = recent.filter(Exists(judged), readable(timezone.now(), "case__"))
        human = ("audit_review__resolution__verdict", "audit_review__resolution__failed_critical")
        fields = ("case_id", "case__impact", "draw", "audit_probability", "audit_review__resolution", *human)
        rows = list(recent.filter(case__sealed=False).order_by("-case_id").values_list(*fields)[:RECENT_TRAFFIC])
        homework = homework_among([row[0] for row in rows], self.judge, self.baseline)
        rows = [row for row in rows if row[0] not in homework]
        ours, theirs = (votes_of(judge, [row[0] for row in rows]) for judge in (self.judge, self.baseline))
        # Where sampling rates differ, only the cases under the lowest were drawn with one probability.
        lowest = min((row[3] for row in rows if row[3]), default=0)
        traffic = ShadowTraffic([], [], set())
        truths, criterion = truths_for(self.judge, ((row[0], row[4], row[5]) for row in rows)), self.judge.criterion
        for case_id, impact, draw, *_, failed_critical in rows:
            if case_id in ours and case_id in theirs:
                verdict = truths.get(case_id)
                failed_critical = criterion in (failed_critical or ()) if criterion else failed_critical
                major = bool(verdict and (failed_critical or impact == Impact.HIGH))
                traffic.candidate.append(Observation(case_id, verdict or "", tuple(ours[case_id]), major))
                traffic.baseline.append(Observation(case_id, verdict or "", tuple(theirs[case_id]), major))
                if verdict and draw < lowest:
                    traffic.sampled.add(case_id)
        return traffic

    @cached_property
    def differences(self) -> list[Difference]:
        """New major misses first. A sealed set gives up only those, and only once nothing else is in the way."""
        found = [
            Difference(ours, theirs, each.gold_version.gold_set.name, each.gold_version.gold_set.is_sealed)
            for each in self.calibrations
            if each.baseline_figures
            for ours, theirs in zip(each.observations(), each.observations("baseline"), strict=True)
        ]
        pairs = zip(self.traffic.candidate, self.traffic.baseline, strict=True)
        found += [Difference(ours, theirs, "traffic") for ours, theirs in pairs]
        passes = GateDecision.PROMOTE in (self.decision(), self.decision(NOT_WORSE))
        found.sort(key=lambda each: (not each.is_new_major_miss, not (each.candidate.truth and each.candidate.missed)))
        by_case: dict[int, Difference] = {}
        for each in found:
            differs = each.candidate.outcome != each.baseline.outcome or each.is_new_major_miss
            heard = not (each.candidate.lost or (each.baseline.lost and not each.is_new_major_miss))
            if heard and differs and (not each.sealed or (passes and each.is_new_major_miss)):
                by_case.setdefault(each.candidate.case, each)
        return list(by_case.values())

    @cached_property
    def findings(self) -> dict[int, DifferenceReview]:
        case_ids = any_of("case_id", (each.candidate.case for each in self.differences))
        reviews = DifferenceReview.objects.filter(case_ids, judge=self.judge, baseline=self.baseline)
        return {review.case_id: review for review in reviews.select_related("created_by").order_by("id")}

    @cached_property
    def unreviewed_misses(self) -> list[Difference]:
        return [
            each for each in self.differences if each.is_new_major_miss and each.candidate.case not in self.findings
        ]

    @cached_property
    def audit(self) -> RegressionAudit | None:
        """The last that came to a pass or a fail."""
        settled = RegressionAudit.objects.filter(judge=self.judge, result__in=[Result.PASS, Result.FAIL])
        return settled.order_by("id").last()

    @cached_property
    def grounds(self) -> Grounds:
        return grounds_in(self.calibrations)

    def obstacles(self, route: str = BETTER) -> list[str]:
        """Everything that stands between the candidate and a cutover by this route."""
        obstacles = []
        if self.decision(route) != GateDecision.PROMOTE:
            obstacles.append(". ".join(self.conclusion(route)))
        else:
            obstacles += gate.obstacles(self.judge, Grant.Kind.ACTIVE, self.grounds)
        if self.unreviewed_misses:
            obstacles.append(f"{plural(len(self.unreviewed_misses), 'new major miss')} must be reviewed first.")
        if not self.audit and current(self.workspace, PromotionPolicy).require_clean_audit:
            obstacles.append(f"The policy asks for a clean regression audit of {self.judge} first.")
        return obstacles
