"""The cases that an audit looks at, with what people and the judge said about them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from calibration.bias.models import BiasAudit
from calibration.bias.report import BiasSide
from calibration.gold.models import GoldCase, GoldVersion
from calibration.gold.queries import labelled_for, require_unsealed, usable_cases
from calibration.stats.sampling import draw
from judgegov.base.access.models import Workspace
from judgegov.base.db import any_of
from review.authority.grounds import truths_for
from review.calls.failures import UNHEARD
from review.calls.models import Call
from review.calls.queries import heard_votes, lost_to_outage
from review.cases.models import Case, readable
from review.judges.judgments import Vote
from review.judges.models import Judge, Judgment
from review.labels.models import Review


def choose_cases(workspace: Workspace, version: GoldVersion | None, size: int, *, labelled: bool) -> list[int]:
    """A draw from a gold version that is the same for every judge, or the newest traffic."""
    if version:
        require_unsealed(version.gold_set)
        usable = usable_cases(version).filter(case__sealed=False)
        return draw(usable.values_list("case_id", flat=True), size, seed=version.pk)
    traffic = Case.objects.filter(readable(timezone.now()), workspace=workspace, origin="traffic", sealed=False)
    if labelled:
        traffic = traffic.filter(pk__in=_fair_labels().filter(workspace=workspace).values("case"))
    return sorted(traffic.order_by("-id").values_list("id", flat=True)[:size])


def _fair_labels() -> QuerySet[Review]:
    """Blind audits and imported labels. Escalations are left out: the judge's own behaviour selected them."""
    chosen_blindly = Q(kind=Review.Kind.IMPORTED) | Q(case__routing__audit_review=F("pk"))
    return Review.objects.filter(chosen_blindly, resolution__verdict__isnull=False)


@dataclass
class Sample:
    audit: BiasAudit
    lost: Collection[int] = ()

    @cached_property
    def gold(self) -> dict[int, GoldCase]:
        if not self.audit.gold_version:
            return {}
        usable = usable_cases(self.audit.gold_version).filter(any_of("case_id", self.audit.case_ids))
        return labelled_for(self.audit.judge, usable.select_related("resolution"))

    @cached_property
    def cases(self) -> dict[int, Case]:
        """Those that may still be used. A report leaves out the cases that an outage kept from the judge."""
        case_ids = self.gold if self.audit.gold_version else self.audit.case_ids
        cases = Case.objects.filter(any_of("id", case_ids), readable(timezone.now()), sealed=False)
        return {case.pk: case for case in cases.order_by("id") if case.pk not in self.lost}

    @cached_property
    def truth(self) -> dict[int, str]:
        if self.audit.gold_version:
            return {case_id: self.gold[case_id].verdict for case_id in self.cases}
        labels = _fair_labels().filter(any_of("case_id", self.cases)).order_by("case_id", "id")
        return truths_for(self.audit.judge, labels.values_list("case_id", "resolution", "resolution__verdict"))

    @cached_property
    def votes(self) -> dict[int, list[Vote]]:
        """The audited judge's votes: those of the audit's own run if it has one, else the standing ones."""
        return self.votes_of(self.audit.judge, self.audit.run_id)

    @cached_property
    def criteria(self) -> dict[int, list[str]]:
        """The deciding criteria of each of those votes."""
        judgments = Judgment.objects.filter(any_of("id", (vote.id for each in self.votes.values() for vote in each)))
        return dict(judgments.values_list("id", "criteria"))

    def votes_of(self, judge: Judge, run_id: int | None = None) -> dict[int, list[Vote]]:
        votes = heard_votes(judge, self.cases, run_id)
        return {case_id: votes.get(case_id, []) for case_id in self.cases}

    def side(self, label: str, vote: Vote) -> BiasSide:
        return BiasSide(label=label, verdict=vote.verdict, criteria=self.criteria.get(vote.id, ()), judgment_id=vote.id)

    def people(self, case_id: int) -> BiasSide:
        gold = self.gold.get(case_id)
        criteria, gold_case_id = (gold.criteria, gold.pk) if gold else ([], None)
        return BiasSide(label="People", verdict=self.truth[case_id], criteria=criteria, gold_case_id=gold_case_id)

    def against_people(self, case_id: int) -> list[BiasSide]:
        """The judge's first vote that differs from people's verdict, beside theirs."""
        votes = self.votes[case_id]
        vote = next((vote for vote in votes if vote.verdict not in (None, self.truth[case_id])), votes[0])
        return [self.side("The judge", vote), self.people(case_id)]


def heard_sample(audit: BiasAudit) -> tuple[Sample, float]:
    """The sample to report on, and the share of its cases, or if larger of its probes, that an outage took."""
    lost = lost_to_outage(audit.judge, audit.case_ids, audit.run_id)
    probes = Call.objects.filter(batch__job__parent=audit.job, kind__in=[Call.Kind.PROBE, Call.Kind.SHORTEN])
    unprobed = probes.filter(cause__in=UNHEARD).count() / (probes.count() or 1)
    return Sample(audit, lost), max(len(lost) / len(audit.case_ids), unprobed)


def verdicts(votes: Iterable[Vote]) -> Sequence[str]:
    return [vote.verdict for vote in votes if vote.verdict]
