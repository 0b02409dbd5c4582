"""Where a check stands. It stores nothing of its own: it is a gold set, and a first file or what was pulled."""

from collections.abc import Mapping
from functools import cached_property

from django.db.models import Exists, Min, OuterRef, Q, QuerySet
from django.utils import timezone

from calibration.gold.models import GoldCase, GoldSet
from calibration.runs.models import Calibration
from calibration.runs.observing import votes_of
from calibration.runs.queries import latest_calibration
from calibration.stats.scoring import Figures, Observation, score
from judgegov.base.access.models import Workspace
from judgegov.base.errors import NotFound
from review.cases.models import Case, readable
from review.imports.models import Upload
from review.judges.homework import homework_among
from review.judges.models import Judge
from review.judges.queries import live_judge
from review.labels.models import Rating, Recusal, Review

SET_NAME = "first-check"
SUGGESTED_LABELS = 100


class Checkup:
    """The file's cases are labelled in the order of their random draws, so all before the first gap are a sample."""

    def __init__(self, gold_set: GoldSet) -> None:
        self.gold_set, self.workspace = gold_set, gold_set.workspace

    @cached_property
    def is_of_pulled_cases(self) -> bool:
        """A check of a file begins before any case has come. This one takes those that had come by then."""
        return Case.objects.filter(workspace=self.workspace, received_at__lt=self.gold_set.created_at).exists()

    @cached_property
    def upload(self) -> Upload | None:
        """The first that was imported or, until there is one, the latest."""
        if self.is_of_pulled_cases:
            return None
        uploads = Upload.objects.filter(workspace=self.workspace).exclude(state=Upload.State.DISCARDED).order_by("pk")
        return uploads.filter(state=Upload.State.IMPORTED).first() or uploads.last()

    @property
    def is_imported(self) -> bool:
        return self.is_of_pulled_cases or (self.upload is not None and self.upload.state == Upload.State.IMPORTED)

    @cached_property
    def judge(self) -> Judge | None:
        return live_judge(self.workspace)

    @property
    def members(self) -> dict[str, Judge]:
        return self.judge.members if self.judge else {}

    @property
    def rated(self) -> QuerySet[Review]:
        """An overall verdict from the file says nothing of any one judge in a team, so such a case is yet to rate."""
        rated = Review.objects.fully_rated()
        scored = Rating.objects.filter(review=OuterRef("pk"), scores_a__isnull=False)
        return rated.filter(~Q(kind=Review.Kind.IMPORTED) | Q(Exists(scored))) if self.members else rated

    @property
    def cases(self) -> QuerySet[Case]:
        if not self.is_imported:
            return Case.objects.none()
        own = Case.objects.filter(workspace=self.workspace, routing__is_traffic=True, sealed=False)
        came_by = self.upload.touched_at if self.upload else self.gold_set.created_at
        return own.filter(readable(timezone.now()), received_at__lte=came_by)

    @property
    def unlabelled(self) -> QuerySet[Case]:
        """In the order in which they are served. A skipped case is passed over."""
        rated = self.rated.filter(case=OuterRef("pk"))
        skipped = Recusal.objects.filter(case=OuterRef("pk"))
        return self.cases.filter(~Exists(rated), ~Exists(skipped)).order_by("routing__draw")

    @cached_property
    def reached(self) -> QuerySet[Case]:
        gap = self.unlabelled.aggregate(first=Min("routing__draw"))["first"]
        if gap is None:
            return self.cases
        frozen = GoldCase.objects.filter(gold_set=self.gold_set, case=OuterRef("pk"))
        return self.cases.filter(Q(routing__draw__lt=gap) | Q(Exists(frozen)))

    @cached_property
    def labels(self) -> dict[int, str]:
        """People's verdicts on the sample, by case."""
        rows = _with_verdict(self.reached).values_list("case_id", "resolution__verdict")
        return {case_id: verdict for case_id, verdict in rows if verdict}

    @cached_property
    def brought_labels(self) -> list[int]:
        """Cases that came labelled and that the sample has not reached. Somebody may have picked them."""
        ahead = _with_verdict(self.cases.exclude(pk__in=self.reached))
        return list(ahead.filter(kind=Review.Kind.IMPORTED, pk__in=self.rated).values_list("case_id", flat=True))

    @property
    def passed_over(self) -> int:
        """Skipped, unratable or split."""
        return self.reached.count() - len(self.labels)

    @cached_property
    def left(self) -> int:
        return self.unlabelled.count()

    @property
    def goal(self) -> int:
        """The next round hundred of labels, or as many as the file allows."""
        done = len(self.labels)
        return min(max(-(-done // SUGGESTED_LABELS), 1) * SUGGESTED_LABELS, done + self.left)

    @cached_property
    def figures(self) -> Figures:
        return self.score(self.judge, self.labels)

    @cached_property
    def overall_figures(self) -> Figures | None:
        """The team's, against the file's verdicts on the whole case that come with no criterion's."""
        overall = _with_verdict(self.cases).exclude(pk__in=self.rated) if self.members else Review.objects.none()
        labels = {case: verdict for case, verdict in overall.values_list("case_id", "resolution__verdict") if verdict}
        return self.score(self.judge, labels) if labels else None

    def score(self, judge: Judge | None, labels: Mapping[int, str]) -> Figures:
        votes = votes_of(judge, labels) if judge else {}
        counted = votes.keys() - homework_among(list(votes), judge)
        seen = [Observation(case, labels[case], tuple(votes[case])) for case in counted]
        return score(seen, pairwise=self.workspace.is_pairwise)

    @cached_property
    def report(self) -> Calibration | None:
        version = self.gold_set.latest
        return latest_calibration(self.judge, version) if self.judge and version else None


def _with_verdict(cases: QuerySet[Case]) -> QuerySet[Review]:
    return Review.objects.standing().filter(case__in=cases, resolution__verdict__isnull=False)


def checkup_in(workspace: Workspace) -> Checkup | None:
    sets = GoldSet.objects.filter(workspace=workspace, name=SET_NAME, purpose=GoldSet.Purpose.REPRESENTATIVE)
    return Checkup(gold_set) if (gold_set := sets.select_related("workspace").first()) else None


def find_checkup(workspace: Workspace) -> Checkup:
    if checkup := checkup_in(workspace):
        return checkup
    raise NotFound("This workspace did not begin with “Check my judge”.")
