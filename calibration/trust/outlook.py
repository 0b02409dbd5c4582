"""Where the judge stands on its steps, what the next one takes, and what each label went to."""

from math import ceil
from typing import Literal

from django.utils import timezone
from pydantic import BaseModel, Field

from calibration.stats.rates import Rate, rate
from calibration.stats.steps import MOST_FOR_A_FIRST_STEP, limit_in_reach
from calibration.trust.evidence import Evidence
from calibration.trust.ladders import LEAST_CASES, LEAST_OF_EACH, Finding, labelled, labels_to_next_fit, last_fit
from calibration.trust.policy import TrustPolicy
from calibration.trust.progress import Progress, progress_of
from calibration.trust.replay import PER_CASES
from calibration.trust.steps import Climb, climbs_of, wanting_steps
from review.cases.slices import cases_of, read_step
from review.judges.queries import all_judges
from review.queue.capacity import recent_pace
from review.routing.climbing import waiting_to_prove
from review.routing.risk import claim_of

MOSTLY = 0.8


class StepRow(BaseModel):
    percent: int = Field(description="The safest so many percent of these verdicts.")
    share: float = Field(description="Of all traffic, as it was at the fit.")
    errors: Rate = Field(description="In the audits that count for it.")
    state: Literal["certified", "next", "later"]


class LabelUse(BaseModel):
    fitted: int = Field(description="They came before the rule was frozen, so they can't also test it.")
    proving: int = Field(description="They count for the step.")
    behind_open: int = Field(description="They count once an earlier review is finished.")
    other: int = Field(description="Outside the step or the random order. Each decides its case and teaches a refit.")


class StepOutlook(BaseModel):
    """For the judge's passes, its fails, or all its verdicts on pairs."""

    verdict: str | None
    state: Literal["not_needed", "paused", "learning", "proving", "held_back", "resting", "outdated", "out_of_reach"]
    limit: float
    step: int | None = Field(None, description="The certified one.")
    slice: dict[str, str] | None = None
    certificate: int | None = None
    confidence: float | None = None
    errors: Rate = Field(rate(0, 0), description="In the audits that certified it.")
    next_step: int | None = None
    next_share: float | None = Field(None, description="Of all traffic.")
    share_in_reach: float | None = Field(None, description="That of the widest step that is being proven.")
    labels_needed: int | None = Field(None, description="About so many, for the next step or else the next fit.")
    cases_at_hand: int | None = Field(None, description="Where fewer wait than the next step needs.")
    hours_saved: float | None = Field(None, description="By the next step, in 1,000 cases.")
    held_back: str = ""
    limit_in_reach: float | None = None
    labels: LabelUse | None = None
    steps: list[StepRow] = []
    left_out: list[dict[str, str]] = Field([], description="Closed slices that no step takes in.")
    taken_in: list[dict[str, str]] = Field([], description="Closed slices that are no worse than the other cases.")


class Earning(BaseModel):
    outlooks: list[StepOutlook] = Field([], description="Approvals come first.")
    paused: bool = False
    has_signal: bool | None = None
    has_confidence: bool = False
    causes: list[str] = Field([], description="What makes a verdict risky, the strongest first.")
    advisers: list[str] = Field([], description="The other judges that the newest rule reads.")
    suggested_advisers: list[str] = []
    unknown_advisers: list[str] = Field([], description="Named in the routing policy, but no judge here.")

    @property
    def main(self) -> StepOutlook | None:
        """The one for approvals, if steps have any part in them."""
        first = next(iter(self.outlooks), None)
        return first if first and first.verdict != "fail" and (first.state != "not_needed" or first.step) else None


def earning_of(evidence: Evidence, policy: TrustPolicy) -> Earning:
    basis = evidence.basis
    progress = [each for each in progress_of(evidence, policy) if each.declaration.is_default]
    wanting, climbs = list(wanting_steps(evidence, progress)), climbs_of(evidence, policy)
    earning = Earning(paused=not basis.policy.earning)
    if basis.policy.advisers:
        names = {each.name for each in all_judges(basis.workspace)}
        earning.unknown_advisers = [name for name in basis.policy.advisers if name not in names]
    if not (wanting or climbs):
        return earning
    reading = _Reading(evidence)
    newest = {climb.claim: climb for climb in climbs}
    for each in progress:
        climb = newest.get(claim_of(each.slice.get("verdict")))
        earning.outlooks.append(reading.outlook(each, climb, is_wanted=each.slice in wanting))
    if finding := reading.finding:
        earning.has_signal, earning.has_confidence = finding.has_signal, finding.has_confidence
        earning.suggested_advisers = [name for name in finding.candidates if name not in basis.policy.advisers]
    if climbs:
        rule = climbs[-1].ladder.rule
        earning.causes, earning.advisers = list(rule.causes), [each.name for each in rule.formula.advisers.values()]
    return earning


class _Reading:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.basis = evidence, evidence.basis
        self.last, self.labels = last_fit(self.basis), labelled(self.basis).count()
        self.finding = Finding.model_validate(self.last.finding) if self.last else None

    def outlook(self, whole: Progress, climb: Climb | None, *, is_wanted: bool) -> StepOutlook:
        outlook = StepOutlook(verdict=whole.slice.get("verdict"), state="not_needed", limit=whole.target.limit)
        if climb and climb.rungs:
            self._describe(outlook, climb)
        if not is_wanted:
            return outlook
        if not self.basis.policy.earning:
            outlook.state = "paused"
        elif climb and climb.rungs:
            self._foresee(outlook, climb)
        else:
            self._without_steps(outlook, whole)
        return outlook

    def _describe(self, outlook: StepOutlook, climb: Climb) -> None:
        if standing := climb.standing:
            outlook.step, outlook.certificate = read_step(standing.slice["step"])[1], standing.pk
            outlook.slice = cases_of(standing.slice)
            outlook.errors, outlook.confidence = rate(standing.errors, standing.audits), standing.confidence
        upcoming = climb.next_rung
        outlook.steps = [
            StepRow(
                percent=each.percent,
                share=each.share,
                errors=rate(each.counted.errors, each.counted.n),
                state="next" if each == upcoming else "later" if each in climb.above else "certified",
            )
            for each in climb.rungs
        ]
        rung = upcoming or climb.rungs[-1]
        fitted, counted, answered = climb.ladder.labels, rung.counted.n, rung.answered.n
        other = max(0, self.labels - fitted - answered)
        outlook.labels = LabelUse(fitted=fitted, proving=counted, behind_open=answered - counted, other=other)
        step = climb.slice_of(rung.percent)
        for closing in climb.closings.all:
            if "step" not in (closed := cases_of(closing.scope_entry.slice)):
                outlook.left_out += [closed] if climb.closings.leaves_out(step, closing) else []
                outlook.taken_in += [closed] if climb.closings.is_ordinary(closing, step) else []
        outlook.taken_in = [each for each in outlook.taken_in if each not in outlook.left_out]

    def _foresee(self, outlook: StepOutlook, climb: Climb) -> None:
        if climb.is_outdated:
            outlook.state = "outdated"
            outlook.labels_needed = max(1, labels_to_next_fit(self.basis, self.last, has_ladder=True, is_outdated=True))
            return
        if held_back := climb.held_back:
            outlook.state, outlook.held_back = "held_back", held_back
            return
        is_proving, rung = climb.claim in climb.ladder.aims, climb.next_rung
        outlook.state = "proving" if is_proving else "resting" if climb.standing else "out_of_reach"
        if rung is None:
            return
        outlook.next_step, outlook.next_share = rung.percent, rung.share
        if not is_proving:
            outlook.limit_in_reach = limit_in_reach(rung, climb.target)
            return
        # People's reviews are of the widest step that is being proven, so only a part of them count for this one.
        aim = next(each for each in climb.rungs if each.percent == climb.ladder.aims[climb.claim])
        needed = _about((rung.audits_expected(climb.target) or 0) * max(aim.share / (rung.share or 1), 1))
        # Until its passed-over cases are rated, a wide step has mostly the audits of safer ones, and looks too good.
        is_known = aim.counted.n >= MOSTLY * aim.answered.n
        outlook.share_in_reach = max(aim.share, rung.share) if is_known else rung.share
        at_hand = waiting_to_prove(self.basis.routings(), self.basis.lineup, needed)
        outlook.labels_needed, outlook.cases_at_hand = needed, at_hand if at_hand < needed else None
        seconds = recent_pace(self.basis.workspace, timezone.now()).seconds_per_rating * self.basis.policy.raters
        outlook.hours_saved = PER_CASES * (rung.share - climb.share) * seconds / 3600

    def _without_steps(self, outlook: StepOutlook, whole: Progress) -> None:
        finding, claim = self.finding, claim_of(outlook.verdict)
        if finding is None or finding.fitted_on < LEAST_CASES or claim not in finding.limits_in_reach:
            outlook.state = "learning"
        elif finding.wrong >= LEAST_OF_EACH and not _may_yet_certify(whole):
            outlook.state, outlook.limit_in_reach = "out_of_reach", finding.limits_in_reach[claim]
        outlook.labels_needed = max(1, labels_to_next_fit(self.basis, self.last, has_ladder=False))


def _may_yet_certify(whole: Progress) -> bool:
    more = whole.target.audits_expected(whole.tally.errors, whole.tally.n)
    return bool(whole.tally.n) and not whole.leaks and more is not None and more <= MOST_FOR_A_FIRST_STEP


def _about(labels: float) -> int:
    """Rounded up, since it is a guess that moves with every label."""
    unit = 10 if labels <= 200 else 50
    return max(unit, ceil(labels / unit) * unit)
