from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Sequence

from review.judges.judgments import Judged
from review.judges.models import Judge, Run


class Composite(ABC):
    """How a judge that is made of others gets its judgments.

    It writes judgments of its own, so routing, grants, calibrations and certificates treat it as any other judge.
    """

    def __init__(self, judge: Judge) -> None:
        self.judge = judge

    @abstractmethod
    def derive(self, heard: Sequence[Judged]) -> list[Judged]:
        """Its judgments, now that its parts have given these. They are stored already, and their cases are locked."""

    def settle(self, case_ids: Collection[int]) -> list[Judged]:
        """Its judgments of cases on which nobody is waited for any longer. By default it never waits."""
        return []

    def accept(self, sent: Judged) -> Judged | None:
        """What becomes of a judgment that somebody sends in its name. By default, nothing."""
        return None

    def cases_by_run(self, heard: Sequence[Judged]) -> dict[int | None, set[int]]:
        """The cases of these judgments. A run that tests one of its parts alone is none of its business."""
        by_run: dict[int | None, set[int]] = defaultdict(set)
        for fields, _ in heard:
            by_run[fields["run_id"]].add(fields["case_id"])
        runs = list(filter(None, by_run))
        own_runs = Run.objects.filter(pk__in=runs, judge=self.judge).values_list("pk", flat=True) if runs else ()
        return {run: by_run[run] for run in by_run.keys() & {None, *own_runs}}
