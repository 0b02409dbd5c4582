"""Give a judge another criterion or pass mark, as long as it stays the judge that it was."""

from typing import Any

from django.db.models import Count, F, Q, QuerySet

from judgegov.base.access.roles import Actor
from judgegov.base.audit.actions import record
from review.authority.state import Authority
from review.criteria.queries import current_criteria
from review.judges.authority_models import Grant
from review.judges.judgments import reassess
from review.judges.models import Judge, JudgeState, Judgment
from review.judges.queries import has_spoken

BLOCK = 1024
_READ = ("verdict", "failure", "scores_a", "score", "category", "said_fail")


class Change:
    """Ask whether it is possible while posts go on, and again once they are held off. That reads only what is new."""

    def __init__(self, judge: Judge, wanted: dict[str, Any]) -> None:
        self.judge, self.wanted, self.criteria = judge, wanted, current_criteria(judge.workspace)
        self.draft = Judge(pk=judge.pk, criteria=self.criteria)
        self.draft.state = JudgeState(**wanted)
        self.checked: set[tuple[int, ...]] = set()

    def is_possible(self) -> bool:
        """No verdict changes, and nobody relies on the judge in another role.

        Authority that was earned says nothing of scores that gave no verdict then, so under it none of those may pass.
        """
        grant = Authority(self.judge.workspace).held_by(self.judge)
        if self.wanted["criterion"] != self.judge.criterion and self._is_bound_to_its_criterion(grant):
            return False
        at_stake = Q(verdict__isnull=False)
        if grant and grant.road != Grant.Road.OWNER:
            at_stake |= Q(failure__in=Judgment.UNREAD)
        unchecked = self._unchecked(Judgment.objects.filter(at_stake, judge=self.judge))
        return all(map(self._keeps_its_meaning, unchecked.values(*_READ).distinct().iterator()))

    def _is_bound_to_its_criterion(self, grant: Grant | None) -> bool:
        judge = self.judge
        in_use = (grant or judge.grants.exists()) and has_spoken(judge)
        asked_otherwise = judge.kind == Judge.CALLED and (
            has_spoken(judge) or self.wanted["criterion"] not in ("", *judge.criteria.table.by_key)
        )
        return bool(in_use or asked_otherwise or judge.calibrations.exists())

    def _unchecked(self, judgments: QuerySet[Judgment]) -> QuerySet[Judgment]:
        """Those in each block of ids that has gained a judgment or a verdict.

        Ids commit out of order, and a score may get its verdict later, so the highest id would not tell.
        """
        counts = judgments.values_list(F("id") / BLOCK).annotate(Count("id"), Count("verdict"))
        before, self.checked = self.checked, set(counts)
        if not before:
            return judgments
        blocks = [Q(id__gte=block * BLOCK, id__lt=(block + 1) * BLOCK) for block, *_ in self.checked - before]
        return judgments.filter(Q(*blocks, _connector=Q.OR)) if blocks else judgments.none()

    def _keeps_its_meaning(self, fields: dict[str, Any]) -> bool:
        verdict = reassess(fields, self.draft, self.judge.pass_mark)["verdict"]
        return verdict == fields["verdict"] if fields["verdict"] else verdict != "pass"

    def save(self, actor: Actor) -> None:
        """Only once posts are held off: one that pins the judge's model would wait for this row, and this for it."""
        judge, criterion = self.judge, self.wanted["criterion"]
        later = self.criteria if criterion and criterion not in judge.criteria.table.by_key else None
        JudgeState.objects.filter(judge=judge).update(criteria=later, **self.wanted)
        # Categories are a sender's own words, which don't belong in the log.
        bounds = {name: value for name, value in self.wanted["pass_mark"].items() if name.startswith("passes")}
        record(actor, "judge.assigned", judge.workspace, judge, criterion=criterion, **bounds)
