"""Test a ladder's steps on the audits, certify those that pass, and choose which to prove next."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from django.utils import timezone

from calibration.stats.certification import Target
from calibration.stats.steps import Rung, best_step, proven, step_target
from calibration.trust.basis import Basis
from calibration.trust.certificates import earns_by_audits, issue, warn_of_expiry
from calibration.trust.evidence import Evidence, Part
from calibration.trust.labels import RULES_ALLOW
from calibration.trust.left_out import Closings
from calibration.trust.models import Certificate, Declaration
from calibration.trust.policy import TrustPolicy
from calibration.trust.progress import Progress, leak_target, leaks
from calibration.trust.slices import verdicts_of
from judgegov.base.access.roles import SYSTEM
from judgegov.base.audit.actions import record
from review.cases.slices import Slice, read_step, step_name
from review.judges.authority_models import Grant
from review.routing.models import Ladder
from review.routing.queries import within
from review.routing.risk import claim_of
from review.routing.steps import still_fits

# A step's gain is counted over as many cases as came during a certificate's life, and over at least this many.
FEWEST_CASES_AHEAD = 2000
# All cases count as about to be certified when they need no more audits than this.
SOON = 150
ENOUGH_COVERED = 0.9
# A ladder is outdated when, of the newest cases, its step holds under this part of what it was fitted to hold.
LEAST_STILL_HELD, NEWEST_CASES, FEWEST_TO_TELL = 0.25, 500, 100


@dataclass(frozen=True)
class Climb:
    """One ladder's steps for one verdict, or for all verdicts on pairs."""

    closings: Closings
    policy: TrustPolicy
    declaration: Declaration
    ladder: Ladder
    verdict: Slice
    issued: Sequence[Certificate]
    """For this verdict's steps on any ladder, oldest first."""

    @property
    def claim(self) -> str:
        return claim_of(self.verdict.get("verdict"))

    @cached_property
    def standing(self) -> Certificate | None:
        """The step that decides now, which may be another ladder's."""
        return next((each for each in reversed(self.issued) if each.in_force), None)

    @property
    def held(self) -> Certificate | None:
        return self.standing if self.standing and self.standing.ladder_id == self.ladder.pk else None

    @cached_property
    def _last(self) -> Certificate | None:
        return next((each for each in reversed(self.issued) if each.ladder_id == self.ladder.pk), None)

    @property
    def after(self) -> int:
        """A wider step counts the audits that proved the present one. After that has ended, they are spent."""
        if self.held:
            return self.held.after_audit
        return max(self.ladder.after_audit, self._last.spent_through if self._last else 0)

    @property
    def target(self) -> Target:
        return step_target(self.policy.limit(self.verdict), 1 - self.policy.confidence, self.ladder.attempt)

    def slice_of(self, percent: int) -> Slice:
        return {"step": step_name(self.ladder.pk, percent), **self.verdict}

    @cached_property
    def rungs(self) -> list[Rung]:
        found = []
        for step in self.ladder.rule.steps.get(self.claim, ()):
            slice_ = self.slice_of(step.percent)
            audits = self.closings.evidence.sample(claimed := self.closings.claimed(slice_), self.after)
            share = step.share * self._part_left(slice_, claimed)
            found.append(Rung(step.percent, share, step.error, audits.tally, audits.answered))
        return found

    def _part_left(self, step: Slice, claimed: Part) -> float:
        """Of a step's cases, the part that is not in a closed slice."""
        evidence = self.closings.evidence
        whole = evidence.traffic(evidence.cells.certifiable(step))
        return evidence.traffic(claimed) / whole if whole else 1.0

    @property
    def above(self) -> list[Rung]:
        reached = read_step(self.held.slice["step"])[1] if self.held else 0
        return [each for each in self.rungs if each.percent > reached]

    @cached_property
    def _newest(self) -> list[dict[int, int]]:
        """The steps, by ladder, of the newest such verdicts that the rules allow."""
        allowed = self.closings.evidence.basis.routings().filter(within(self.verdict), RULES_ALLOW)
        newest = allowed.order_by("-case").values_list("steps", flat=True)[:NEWEST_CASES]
        return [dict(map(read_step, steps)) for steps in newest]

    def _has_emptied(self, ladder: int, percent: int) -> bool:
        placed = [steps[ladder] for steps in self._newest if ladder in steps]
        held = sum(lowest <= percent for lowest in placed)
        return len(placed) >= FEWEST_TO_TELL and held < LEAST_STILL_HELD * len(placed) * percent / 100

    @property
    def is_outdated(self) -> bool:
        """New cases no longer fall in its steps, as when an adviser is gone or the traffic has changed."""
        if self.held:
            return self._has_emptied(*read_step(self.held.slice["step"]))
        return bool(self.rungs) and self._has_emptied(self.ladder.pk, self.rungs[0].percent)

    @cached_property
    def share(self) -> float:
        """What the standing step was fitted to decide. Nothing, if its ladder has lost an adviser or its cases."""
        if self.standing is None:
            return 0.0
        ladder, percent = read_step(self.standing.slice["step"])
        lineup = self.closings.evidence.basis.lineup
        active = next((each for each in lineup.ladders if each.id == ladder), None)
        if not (active and lineup.judge) or self._has_emptied(ladder, percent):
            return 0.0
        if not self.held and active.advisers(lineup.judge, lineup.policy) != active.rule.formula.advisers:
            return 0.0
        fitted = next(each.share for each in active.rule.steps[self.claim] if each.percent == percent)
        return fitted * self._part_left(self.standing.slice, self.closings.claimed(self.standing.slice))

    def progress(self, percent: int, after: int) -> Progress:
        evidence, slice_ = self.closings.evidence, self.slice_of(percent)
        left_out, limit = self.closings.left_out(slice_), leak_target(evidence.basis.workspace, self.policy)
        audits = evidence.sample(self.closings.claimed(slice_), after)
        leaking = leaks(evidence, slice_, limit, left_out, after)
        return Progress(
            evidence, self.declaration, self.standing, slice_, after, audits, self.target, leaking, left_out
        )

    @cached_property
    def clean(self) -> list[Progress]:
        """The steps that would decide more than now, and whose audits are clean enough. The widest comes first."""
        wider = [each for each in proven(self.above, self.target) if each.share > self.share]
        return [self.progress(each.percent, self.after) for each in reversed(wider)]

    @property
    def held_back(self) -> str:
        """Why the gate lets in no wider step, although the audits of one are clean enough."""
        if not self.clean or self.clean[-1].certifies:
            return ""
        return self.clean[-1].held_back or "Too many of the failures that people find would get through."

    @property
    def share_to_beat(self) -> float:
        """Clean steps that only wait at the gate count too: a challenger would wait there as well, and start anew."""
        is_waiting = self.clean and self.clean[-1].held_back and not self.clean[-1].leaks
        return proven(self.above, self.target)[-1].share if is_waiting else self.share

    @property
    def next_rung(self) -> Rung | None:
        unproven = self.above[len(proven(self.above, self.target)) :]
        return next((each for each in unproven if each.share > self.share), None)

    def aim(self, cases_ahead: int) -> Rung | None:
        """The widest step that is worth proving. One sample of it tests all those below."""
        if self.held_back or self.next_rung is None or (self.standing and not self.standing.scope_entry_id):
            return None
        if self.is_outdated:  # Its proof would never end, and no rule is fitted during one.
            return None
        return best_step(self.above, self.share, self.target, cases_ahead, begun=self.claim in self.ladder.aims)


def climbs_of(evidence: Evidence, policy: TrustPolicy) -> list[Climb]:
    """The newest ladder's come last."""
    basis, workspace = evidence.basis, evidence.basis.workspace
    if not basis.lineup.ladders or (declaration := default_declaration(basis)) is None:
        return []
    closings = Closings(evidence)
    issued = list(Certificate.objects.filter(basis=basis.key, slice__has_key="step").order_by("id"))
    return [
        Climb(
            closings, policy, declaration, ladder, verdict, [x for x in issued if x.verdict == verdict.get("verdict")]
        )
        for ladder in workspace.ladders.active().filter(basis=basis.key, pk__in=[x.id for x in basis.lineup.ladders])
        for verdict in verdicts_of(workspace)
    ]


def default_declaration(basis: Basis) -> Declaration | None:
    """Steps are parts of “all cases”, so an owner who retires that slice ends them too."""
    declared = Declaration.objects.filter(workspace=basis.workspace, slice={}, by_confidence=False, retired_at=None)
    return declared.first()


def may_climb(basis: Basis) -> bool:
    grant = basis.lineup.grant
    if basis.suspended or basis.policy.watch_only or (grant and grant.kind == Grant.Kind.FALLBACK):
        return False
    return grant is not None or earns_by_audits(basis)


def certify_steps(evidence: Evidence, policy: TrustPolicy) -> None:
    """One step is in force for each verdict. A challenger's takes its place only when it decides more."""
    if evidence.basis.suspended:
        return
    done = set()
    for climb in reversed(climbs_of(evidence, policy)):
        if climb.claim not in done and _certify(climb):
            done.add(climb.claim)


def _certify(climb: Climb) -> bool:
    basis, held = climb.closings.evidence.basis, climb.held
    widest = next((each for each in climb.clean if each.certifies), None) if basis.policy.earning else None
    if widest:
        # It rests on the audits of the step below, so it lasts no longer.
        issue(basis, widest, climb.policy, held.expires_at if held else None, Certificate.Ending.WIDENED)
        return True
    if held and held.is_renewable:
        renewal = climb.progress(read_step(held.slice["step"])[1], held.spent_through)
        if renewal.certifies:
            issue(basis, renewal, climb.policy)
            return True
        warn_of_expiry(held, renewal)
    return False


def retire_ladders(basis: Basis) -> None:
    """Those of another basis or other judges, and those that a newer one has overtaken."""
    ladders = list(basis.workspace.ladders.active().defer("numbers"))
    fitting = [
        each
        for each in ladders
        if each.basis == basis.key and still_fits(basis.lineup.authority, each.judge_id, each.created_at)
    ]
    if ladders == fitting and len(ladders) <= 1:
        return
    in_force = Certificate.objects.filter(
        workspace=basis.workspace, slice__has_key="step", ended_at=None, expires_at__gt=timezone.now()
    )
    deciding = {each.ladder_id for each in in_force}
    for ladder in ladders:
        if ladder not in fitting or (ladder != ladders[-1] and ladder.pk not in deciding):
            Ladder.objects.filter(pk=ladder.pk).update(retired_at=timezone.now(), aims={})
            record(SYSTEM, "steps.retired", basis.workspace, ladder)


def wanting_steps(evidence: Evidence, progress: Sequence[Progress]) -> Iterator[Slice]:
    """The verdicts that the judge can't decide as a whole, now or soon."""
    if not may_climb(evidence.basis):
        return
    for each in progress:
        if not each.declaration.is_default:
            continue
        part = evidence.cells.certifiable(each.slice) & ~each.left_out
        allowed, more = evidence.traffic(part), each.target.audits_expected(each.tally.errors, each.tally.n)
        if allowed and evidence.traffic(part & evidence.covered) >= ENOUGH_COVERED * allowed:
            continue
        is_soon = each.tally.n and not each.leaks and not each.certificate and more is not None and more <= SOON
        # Once steps are under way, few audits count for the whole, and a lucky handful must not end their proof.
        claim = claim_of(each.slice.get("verdict"))
        if not is_soon or any(ladder.is_under_way(claim) for ladder in evidence.basis.lineup.ladders):
            yield each.slice


def cases_ahead(basis: Basis, policy: TrustPolicy) -> int:
    since = timezone.now() - timedelta(days=policy.certificate_days)
    return max(FEWEST_CASES_AHEAD, basis.routings().filter(routed_at__gte=since).count())
