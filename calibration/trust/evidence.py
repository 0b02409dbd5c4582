"""The traffic and the blind audits of one basis, loaded once and then cut into slices."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial
from operator import attrgetter
from typing import Any, NamedTuple

from django.db import models
from django.db.models import Count, Max, Min, Q, QuerySet, Value, When
from django.db.models.functions import Coalesce
from django.utils import timezone
from pydantic import BaseModel

from calibration.stats.certification import CONFIDENCE_GRID, Tally, survives_thinning, tally
from calibration.trust.labels import RULES_ALLOW, flag
from calibration.trust.models import Certificate
from calibration.trust.slices import certifiable, conditions_met
from calibration.trust.tallies import RECENT, Tallies
from judgegov.base.access.models import Workspace
from judgegov.base.audit.models import Event
from judgegov.base.policies.models import PolicyVersion
from review.judges.models import Suspension
from review.labels.models import UNFINISHED
from review.routing.facts import Lineup, current_lineup
from review.routing.models import Routing
from review.routing.policy import RoutingPolicy, rules_digest
from review.routing.slices import DIMENSIONS, Traits

WEEK = timedelta(days=7)
VALUES_A_DIMENSION = 50
_TRAIT_COLUMNS = (
    "case__domain",
    "case__impact",
    "case__hard_types",
    "length",
    "lineages",
    "confidence_band",
    "judge_verdict",
    "case__release",
)
_PLACE = Coalesce("audit_place", "audit_review", output_field=models.BigIntegerField())
Within = Callable[[Traits], bool]


# What evidence must have in common to count: one judge, one set of rules and one panel, with no suspension since.


@dataclass(frozen=True)
class Basis:
    workspace: Workspace
    lineup: Lineup
    policy: RoutingPolicy
    rules: str
    first_version: int
    since: datetime | None
    suspended: bool

    @property
    def key(self) -> str:
        judge = self.lineup.judge
        return f"{judge and judge.pk}:{self.rules}:{self.first_version}:{self.since and self.since.timestamp()}"

    def routings(self) -> QuerySet[Routing]:
        found = Routing.objects.filter(
            workspace=self.workspace, judge=self.lineup.judge, policy_version__gte=self.first_version
        )
        return found.filter(routed_at__gte=self.since) if self.since else found


def current_basis(workspace: Workspace) -> Basis:
    lineup = current_lineup(workspace)
    panel = [judge.pk for judge in lineup.panel]
    stored = PolicyVersion.objects.filter(workspace=workspace, area=RoutingPolicy.area).order_by("-version")
    versions = [(row.version, RoutingPolicy.model_validate(row.values)) for row in stored]
    policy = versions[0][1] if versions else RoutingPolicy()
    rules = rules_digest(policy, panel)
    first_version = next((number + 1 for number, earlier in versions if rules_digest(earlier, panel) != rules), 0)

    suspension = Suspension.objects.filter(workspace=workspace).order_by("-id").first()
    moves = Event.objects.filter(workspace_id=workspace.pk, action="judge.mode_set")
    panel_change = moves.filter(Q(data__mode="panel") | Q(data__before="panel")).order_by("-id").first()
    breaks = [panel_change and panel_change.at, suspension and (suspension.lifted_at or suspension.created_at)]
    since = max((moment for moment in breaks if isinstance(moment, datetime)), default=None)
    return Basis(workspace, lineup, policy, rules, first_version, since, bool(suspension and not suspension.lifted_at))


class TrafficCell(NamedTuple):
    """Cases that no slice tells apart, routed under one policy with one audit probability."""

    traits: Traits
    rules_allow: bool
    policy_version: int
    probability: float
    cases: int
    recent: int
    standing: int = 0
    """Those on which the judge's own decision stands unaudited."""


class Audit(NamedTuple):
    """A blind audit of a case that the rules would let the judge decide."""

    id: int
    """Its place."""
    traits: Traits
    policy_version: int
    draw: float
    wrong: bool | None
    closed_at: datetime | None
    in_turn: bool = False
    """Drawn while every case with its verdict waited, all with the same chance."""
    case: int = 0


# Audits by their traits and policy version, with the highest draw among them, so that a slice costs its own size.
Alike = dict[tuple[Traits, int], tuple[list[Audit], float]]
_place = attrgetter("id")


@dataclass(frozen=True)
class Evidence:
    basis: Basis
    cells: Sequence[TrafficCell]
    audits: Sequence[Audit]
    failures: Sequence[Audit] = ()
    """Audited cases that people failed, whatever the rules said. `wrong`: the judge and the rules would pass it."""

    @cached_property
    def cases(self) -> int:
        return sum(cell.cases for cell in self.cells)

    @cached_property
    def allowed(self) -> Counter[Traits]:
        """The cases that the rules would let the judge decide."""
        found: Counter[Traits] = Counter()
        for cell in self.cells:
            if cell.rules_allow:
                found[cell.traits] += cell.cases
        return found

    @cached_property
    def slices(self) -> list[dict[str, str]]:
        """The one-condition slices that hold the most of those cases, in the order of `DIMENSIONS`."""
        sizes: dict[str, Counter[str]] = defaultdict(Counter)
        for traits, cases in self.allowed.items():
            for dimension, value in conditions_met(traits):
                sizes[dimension][value] += cases
        return [{name: value} for name in DIMENSIONS for value, _ in sizes[name].most_common(VALUES_A_DIMENSION)]

    def traffic(self, within: Within) -> int:
        return sum(cases for traits, cases in self.allowed.items() if within(traits))

    def standing(self, within: Within) -> int:
        return sum(cell.standing for cell in self.cells if cell.standing and within(cell.traits))

    def sample(self, within: Within, after: int = 0) -> list[Audit]:
        """A slice's audits in draw order, thinned so that its cases under each policy version had one probability."""
        cells = [cell for cell in self.cells if cell.rules_allow and within(cell.traits)]
        audits = _thinned(self._audits_alike, cells)
        return audits[bisect_right(audits, after, key=_place) :]

    def let_through(self, within: Within) -> Tally:
        """Of a slice's sampled failures, those that the judge and the rules would approve."""
        return count(_thinned(self._failures_alike, [cell for cell in self.cells if within(cell.traits)]))

    @cached_property
    def _audits_alike(self) -> Alike:
        return _alike(self.audits)

    @cached_property
    def _failures_alike(self) -> Alike:
        return _alike(self.failures)


def _alike(audits: Iterable[Audit]) -> Alike:
    groups = defaultdict(list)
    for audit in audits:
        groups[audit.traits, audit.policy_version].append(audit)
    return {key: (own, max(audit.draw for audit in own)) for key, own in groups.items()}


def _thinned(audits: Alike, cells: Sequence[TrafficCell]) -> list[Audit]:
    members, kept = {cell.traits for cell in cells}, []
    rates: dict[int, set[float]] = defaultdict(set)
    for cell in cells:
        rates[cell.policy_version].add(cell.probability)
    for (traits, version), (own, highest) in audits.items():
        if traits in members:
            given = rates[version] or {0}
            is_whole = survives_thinning(highest, given)
            kept += own if is_whole else [x for x in own if x.in_turn or survives_thinning(x.draw, given)]
    return sorted(kept, key=_place)


def count(audits: Iterable[Audit]) -> Tally:
    return tally(audit.wrong for audit in audits)


class Traffic(BaseModel):
    """The cells of a basis, up to a case. Counting them is what takes time, so the last count is kept."""

    basis: str = ""
    last_case: int = 0
    first_routed: datetime | None = None
    cells: list[TrafficCell] = []

    def weekly(self) -> dict[Traits, float]:
        """Recent cases a week that the rules would let the judge decide."""
        now = timezone.now()
        weeks = min(max(now - (self.first_routed or now), WEEK), RECENT) / WEEK
        cases: dict[Traits, float] = defaultdict(float)
        for cell in self.cells:
            if cell.rules_allow and cell.recent:
                cases[_traits(cell.traits)] += cell.recent / weeks
        return cases


def count_traffic(basis: Basis, earlier: Traffic | None = None, tallies: Tallies | None = None) -> Traffic:
    """With an `earlier` count of this basis, only the cases since are read. What changed in the others is missed."""
    earlier = earlier if earlier and earlier.basis == basis.key else Traffic()
    groups = (
        _banded(basis)
        .filter(case__gt=earlier.last_case)
        .annotate(rules_allow=flag(RULES_ALLOW))
        .values_list(*_TRAIT_COLUMNS, "rules_allow", "policy_version", "audit_probability")
        .annotate(
            Count("pk"),
            recent=Count("pk", filter=Q(routed_at__gt=timezone.now() - RECENT)),
            standing=Count("decision__grant", filter=Q(audit_review=None)),
            first=Min("routed_at"),
            last=Max("pk"),
        )
    )
    totals, width = (sum, sum, sum, min, max), len(_TRAIT_COLUMNS)
    tallies = tallies or Tallies(basis.workspace)
    rows = list(groups) if earlier.last_case else tallies.rows("traffic", groups, totals, basis.key)
    kept = [cell._replace(traits=_traits(cell.traits)) for cell in earlier.cells]
    return Traffic.model_construct(
        basis=basis.key,
        last_case=max((row[-1] for row in rows), default=earlier.last_case),
        first_routed=earlier.first_routed or min((row[-2] for row in rows), default=None),
        cells=[*kept, *(TrafficCell(_traits(row[:width]), *row[width:-2]) for row in rows)],
    )


def _banded(basis: Basis) -> QuerySet[Any]:
    bands = [When(confidence__gte=least, then=Value(least)) for least in CONFIDENCE_GRID]
    return basis.routings().annotate(confidence_band=models.Case(*bands, output_field=models.FloatField()))


def _traits(columns: Sequence[Any]) -> Traits:
    return Traits._make([tuple(value) if isinstance(value, list) else value for value in columns])


def load_evidence(basis: Basis, traffic: Traffic | None = None) -> Evidence:
    """The audits are always read afresh."""
    routings, traffic = _banded(basis), count_traffic(basis, traffic)
    known: dict[Traits, Traits] = {}
    drawn = routings.filter(audit_review__isnull=False).exclude(turn=Routing.Turn.WAITING)
    columns = ("policy_version", "draw", "audit_review__state", "audit_review__closed_at", "turn", "case")
    found = drawn.annotate(place=_PLACE, rules_allow=flag(RULES_ALLOW)).order_by("place")
    # Once one verdict is certified, passes and fails no longer have the same chance of a review.
    both_waited = Certificate.objects.filter(basis=basis.key).aggregate(until=Min("through_audit"))["until"]
    audits, failures = [], []
    for place, allowed, people, version, draw, state, closed_at, turn, case, *rest in found.values_list(
        "place", "rules_allow", "audit_review__resolution__verdict", *columns, *_TRAIT_COLUMNS
    ):
        own = known.setdefault(own := _traits(rest), own)
        # An audit that closed without a verdict counts against the judge.
        wrong = None if state in UNFINISHED else people != own.verdict
        audit = Audit(place, own, version, draw, wrong, closed_at, bool(turn), case)
        if allowed:
            audits.append(audit)
        if people == "fail":
            in_turn = audit.in_turn and place <= (both_waited or place)
            failures.append(audit._replace(wrong=allowed and own.verdict == "pass", in_turn=in_turn))
    return Evidence(basis, traffic.cells, audits, failures)


def certified_on(certificate: Certificate, evidence: Evidence | None = None) -> list[Audit]:
    """The audits that earned a certificate, under its own basis."""
    if evidence is None or evidence.basis.key != certificate.basis:
        now = current_basis(certificate.workspace)
        _, rules, first_version, since = certificate.basis.split(":")
        began = None if since == "None" else datetime.fromtimestamp(float(since), UTC)
        lineup = replace(now.lineup, judge=certificate.judge)
        evidence = load_evidence(
            replace(now, lineup=lineup, rules=rules, first_version=int(first_version), since=began)
        )
    audits = evidence.sample(partial(certifiable, slice_=certificate.slice), certificate.after_audit)
    return [audit for audit in audits if audit.id <= certificate.through_audit]


def last_rated_audit(workspace: Workspace) -> int:
    """The place in the evidence after which nobody has seen a label."""
    rated = Routing.objects.filter(workspace=workspace, audit_review__ratings__isnull=False)
    return rated.aggregate(last=Max(_PLACE))["last"] or 0
