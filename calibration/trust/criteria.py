"""Each criterion by itself: who judges it, how many of its failures get through, and whether that judge is proven."""

from collections.abc import Iterable, Mapping
from typing import Literal

from django.db.models import Q
from pydantic import BaseModel, Field

from calibration.gold.models import GoldSet
from calibration.stats.false_passes import catches_failures, crosstab, false_passes
from calibration.stats.gates import Result
from calibration.stats.rates import Rate, rate
from calibration.trust.evidence import MOST_SAMPLED, Evidence
from judgegov.base.policies.queries import current
from review.authority.gate import explain
from review.authority.grounds import Misses, labelled_since, observe_on, verdicts_in
from review.authority.policy import PromotionPolicy
from review.authority.state import objections
from review.cases.models import Case
from review.cases.slices import cases_of
from review.criteria.queries import current_criteria
from review.criteria.table import Criterion
from review.judges.authority_models import Grant
from review.judges.models import Judge, Judgment
from review.labels.by_criterion import CriterionLabels
from review.labels.models import Review

MOST_NAMED = 500


class CriterionRow(BaseModel):
    title: str
    critical: bool
    judge: str | None = Field(description="Null where the team has no judge for it.")
    judge_id: int | None
    state: Literal["certified", "failing", "unproven"] = "unproven"
    why: str = Field("", description="What keeps it from being certified.")
    suspended: bool = False
    holds_back: bool = Field(False, description="It keeps the team from approving anything.")
    false_passes: Rate = Field(rate(0, 0), description="Of the labelled cases that people failed on this criterion.")
    false_fails: Rate = rate(0, 0)
    missed_cases: list[int] = Field([], description=f"The newest {MOST_NAMED} of the false passes.")
    wrongly_failed_cases: list[int] = []


def criteria_rows(evidence: Evidence, approvals_proven: bool) -> dict[str, CriterionRow]:
    """From random audits and imported labels. Escalations lean towards what the judges got wrong, or right."""
    workspace, judge = evidence.basis.workspace, evidence.basis.lineup.judge
    if judge is None or workspace.is_pairwise:
        return {}
    scores_any = judge.members or Judgment.objects.filter(judge=judge, scores_a__isnull=False).exists()
    # People decide a closed slice, so what a judge misses there says nothing of what it may still decide.
    closed = filter(None, (cases_of(slice_) for slice_, spared in evidence.basis.lineup.scope.closed if not spared))
    audited = evidence.sampled(~evidence.cells.within_any(closed)) if scores_any else {}
    labels = CriterionLabels(_imported(evidence) | audited if scores_any else {})
    criteria = current_criteria(workspace).table.by_key | judge.table.by_key if judge.members else judge.table.by_key
    rows = {}
    for key, criterion in criteria.items():
        own = judge.members.get(key) if judge.members else judge
        row = CriterionRow(
            title=criterion.title, critical=criterion.critical, judge=own and own.name, judge_id=own and own.pk
        )
        if own is None:
            row.why, row.holds_back = "No judge answers for it.", criterion.critical
        else:
            _measure(row, evidence, own, criterion, labels.on(criterion), approvals_proven)
        if suspension := evidence.basis.lineup.authority.suspended_criteria.get(key):
            row.suspended, row.holds_back, row.why = True, suspension.stops_approvals, suspension.explanation
            row.state = "failing" if row.state == "failing" else "unproven"
        rows[key] = row
    return rows


def _imported(evidence: Evidence) -> dict[int, int]:
    like_traffic = Q(case__origin=Case.Origin.TRAFFIC) | Q(
        case__gold_entries__gold_set__purpose=GoldSet.Purpose.REPRESENTATIVE
    )
    reviews = evidence.basis.workspace.reviews.filter(like_traffic, kind=Review.Kind.IMPORTED, case__sealed=False)
    newest = reviews.filter(resolution__verdict__isnull=False).order_by("-id").distinct()
    return {case: resolution for _, case, resolution in newest.values_list("id", "case", "resolution")[:MOST_SAMPLED]}


def _measure(
    row: CriterionRow, evidence: Evidence, judge: Judge, criterion: Criterion, truths: Mapping[int, str], proven: bool
) -> None:
    workspace, suspension = judge.workspace, evidence.basis.lineup.authority.last_suspension(criterion.key)
    since = suspension.created_at if suspension and suspension.lifted_at else None
    seen = observe_on(judge, criterion, truths, since=since)
    misses, wrongly_failed = Misses.among("the labelled cases", seen), [x.case for x in seen if x.false_fail]
    row.false_passes, row.missed_cases = rate(misses.missed, misses.failures), misses.cases[-MOST_NAMED:]
    row.false_fails = rate(len(wrongly_failed), sum(each.truth == "pass" for each in seen))
    row.wrongly_failed_cases = wrongly_failed[-MOST_NAMED:]
    passed = false_passes(misses.missed, misses.failures, current(workspace, PromotionPolicy).max_fpr).of(misses.where)
    table = labelled_since(judge, since, seen) if judge.criterion else crosstab(verdicts_in(seen).values())
    unmet = [explain(check) for check in (passed, catches_failures(table)) if check.result != Result.PASS]
    failed_tests = objections(judge, Grant.Kind.ACTIVE) if judge.criterion else []
    if passed.result == Result.FAIL or failed_tests:
        row.state, row.why = "failing", unmet[0] if passed.result == Result.FAIL else failed_tests[0]
    elif unmet or not proven:
        row.why = unmet[0] if unmet else "It looks sound, but approvals of the whole case are not proven yet."
    else:
        row.state = "certified"
    row.holds_back = bool(judge.criterion and criterion.critical and (unmet or failed_tests) and not proven)


def holding_back(rows: Iterable[CriterionRow]) -> CriterionRow | None:
    """The worst of those that keep the team from approving: a failing judge, an empty seat, then the most misses."""

    def gravity(row: CriterionRow) -> tuple[bool, bool, float]:
        return row.state == "failing", row.judge is None, row.false_passes.value or 0

    return max((row for row in rows if row.holds_back), key=gravity, default=None)
