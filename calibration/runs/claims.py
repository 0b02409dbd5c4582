"""A judge's claims against people's. Claims are case text, so this is worked out from what is still kept."""

from dataclasses import dataclass
from functools import cached_property

from calibration.gold.models import GoldText
from calibration.gold.queries import usable_cases
from calibration.runs.models import Calibration
from calibration.stats.rates import Rate, rate
from judgegov.base.db import any_of
from review.cases.claims import ClaimRow, Wording, side_by_side
from review.cases.records import Claim
from review.criteria.rules import bad_claims
from review.judges.models import JudgmentText


@dataclass(frozen=True)
class ComparedCase:
    case_id: int
    people: list[Claim]
    judge: list[Claim]
    both_failed: bool

    @cached_property
    def found(self) -> list[bool]:
        """For each claim that people faulted, whether the judge faulted it too."""
        people, judge = ([Wording(each["quote"]) for each in bad_claims(said)] for said in (self.people, self.judge))
        return [any(map(claim.is_same_claim, judge)) for claim in people]

    @property
    def is_rightly_failed(self) -> bool:
        return self.both_failed and bool(self.found)

    @property
    def is_for_wrong_claim(self) -> bool:
        return self.is_rightly_failed and not any(self.found)

    @property
    def rows(self) -> list[ClaimRow]:
        return [row for row in side_by_side([self.people, self.judge]) if row.is_faulted]


@dataclass(frozen=True)
class ClaimComparison:
    cases: list[ComparedCase]

    @property
    def wrong_claim(self) -> Rate:
        failed = self.behind("wrong_claim")
        return rate(sum(case.is_for_wrong_claim for case in failed), len(failed))

    @property
    def claims_found(self) -> tuple[int, int]:
        """Counts only: the claims of one answer are not independent, so a binomial interval would mislead."""
        return sum(sum(case.found) for case in self.cases), sum(len(case.found) for case in self.cases)

    def behind(self, figure: str) -> list[ComparedCase]:
        """The wrong claims first."""
        if figure == "wrong_claim":
            cases = [case for case in self.cases if case.is_rightly_failed]
        else:
            cases = [case for case in self.cases if case.found or bad_claims(case.judge)]
        return sorted(cases, key=lambda case: (not case.is_for_wrong_claim, all(case.found), case.case_id))


def compare_claims(calibration: Calibration) -> ClaimComparison:
    """On the scored cases for which both gave claims. The judge's are its first, as of the calibration."""
    scored = {seen.case: seen for seen in calibration.observations()}
    gold = GoldText.objects.filter(gold_case__in=usable_cases(calibration.gold_version)).exclude(claims=[])
    people = {case_id: claims for case_id, claims in gold.values_list("case_id", "claims") if case_id in scored}
    said = JudgmentText.objects.filter(
        any_of("case_id", people),
        judgment__judge=calibration.judge_id,
        judgment__run=None,
        judgment__verdict__isnull=False,
        judgment__created_at__lte=calibration.created_at,
    )
    judge = dict(said.exclude(claims=[]).order_by("-judgment_id").values_list("case_id", "claims"))
    return ClaimComparison(
        [
            ComparedCase(pk, people[pk], judge[pk], scored[pk].truth == scored[pk].outcome == "fail")
            for pk in sorted(judge)
        ]
    )
