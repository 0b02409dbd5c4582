"""How common each kind is, and whether more reading would find others."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace

from django.db.models import BooleanField, Count, Exists, ExpressionWrapper, OuterRef, Subquery

from calibration.stats.grouping import since_last_new
from calibration.stats.rates import Rate, rate
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Actor
from review.labels.models import Review
from review.notes.models import DrawnCase, FailureKind, SortedNote
from review.notes.queries import notes_of, ratings_seen_by, unsorted
from review.notes.reading import reached, was_read

# A kind that one case in seven has would show in 20 cases, 95 times in 100.
QUIET_CASES, QUIET_FAILURES = 20, 5


@dataclass(frozen=True)
class Counted:
    kind: FailureKind
    cases: int
    share: Rate | None  # Among the cases read in random order.


class Tally:
    def __init__(self, actor: Actor, workspace: Workspace) -> None:
        ratings, sample = ratings_seen_by(actor, workspace), reached(workspace)
        filed = SortedNote.objects.filter(rating__in=ratings)
        kinds_of: dict[int, set[int]] = defaultdict(set)
        for case_id, kind_id in filed.filter(case__in=sample).values_list("case_id", "kind_id"):
            kinds_of[case_id].add(kind_id)

        seen = ratings.filter(review__case=OuterRef("pk"))
        settled_pass = Review.objects.settled().filter(case=OuterRef("pk"), resolution__verdict="pass")
        passed = Exists(seen) & (~Exists(seen.exclude(verdict="pass")) | Exists(settled_pass))
        place = Subquery(DrawnCase.objects.filter(case=OuterRef("pk")).values("pk"))
        rows = sample.order_by(place, "routing__draw").values_list(
            "pk", was_read(), ExpressionWrapper(passed, BooleanField())
        )
        # None stands for a failure in no kind yet, or a rating that this reader may not see.
        read = [kinds_of.get(pk) or (set() if is_pass else None) for pk, is_read, is_pass in rows if is_read]

        self.read, self.unexplained, self.waiting = len(read), read.count(None), len(rows) - len(read)
        self.unsorted = unsorted(notes_of(actor, workspace)).count()
        self.since_new_kind, failures = since_last_new(read)
        self.saturated = self.since_new_kind >= QUIET_CASES and failures >= QUIET_FAILURES
        in_sample = Counter(kind_id for kinds in read for kind_id in kinds or ())
        cases = dict(filed.values_list("kind_id").annotate(cases=Count("case_id", distinct=True)))
        self.kinds = [
            Counted(kind, cases.get(kind.pk, 0), self._share(in_sample[kind.pk]))
            for kind in workspace.failure_kinds.select_related("judge__state").order_by("pk")
        ]

    def _share(self, count: int) -> Rate | None:
        """Any failure that is in no kind, and any case that was drawn and not read, might be of this one."""
        if not self.read:
            return None
        everyone = self.read + self.waiting
        low, high = rate(count, everyone).low, rate(count + self.unexplained + self.waiting, everyone).high
        return replace(rate(count, self.read), low=low, high=high)

    def of(self, kind: FailureKind) -> Counted:
        return next(each for each in self.kinds if each.kind == kind)

    @property
    def conclusion(self) -> str:
        if not (commonest := max(self.kinds, key=_size, default=None)) or not commonest.cases:
            if self.unsorted:
                return (
                    f"{self.unsorted:,} {'note waits' if self.unsorted == 1 else 'notes wait'} to be sorted into kinds."
                )
            return "Read about fifty cases, and note what goes wrong in each."
        if not (commonest.share and commonest.share.count):
            return f"The commonest kind is “{commonest.kind}”. Only cases read in random order give it a share."
        found = f"The commonest kind is “{commonest.kind}”, in {commonest.share.count:,} of {self.read:,} random cases."
        if self.saturated:
            return f"{found} The last {self.since_new_kind:,} brought no new kind, so you can stop reading."
        if self.unsorted:
            return f"{found} Sort the remaining notes to see whether new kinds still turn up."
        return f"{found} New kinds may still turn up."


def _size(counted: Counted) -> tuple[int, int]:
    return counted.share.count if counted.share else 0, counted.cases
