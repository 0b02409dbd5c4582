"""Write people's verdicts and the decisions back. It compares states, so nothing depends on seeing each event."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from django.db.models import (
    BooleanField,
    Exists,
    ExpressionWrapper,
    F,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
    TextField,
    Value,
)
from django.db.models.functions import Cast, Concat
from django.utils import timezone

from judgegov.base.db import any_of
from review.cases.models import Purpose, has_right, readable
from review.cases.queries import ERASED_ID
from review.cases.records import content_id
from review.imports.formats.statements import OWN_SCORES
from review.labels.by_criterion import CriterionLabels
from review.labels.models import UNFINISHED, RatingText, Review
from review.privacy.models import Clearance
from review.privacy.release import as_exported
from review.routing.models import Decision
from review.sync.connection import Rejected
from review.sync.models import Sync, SyncedTrace
from review.sync.sources.base import Score, Sighting, Source

DECISION, DECIDED_BY, VERDICT = (OWN_SCORES + name for name in ("decision", "decided_by", "verdict"))
CASES_A_ROUND, LONGEST_COMMENT = 200, 3000
_STATE = ("decision", "resolution", "is_hidden", "may_export", "cleared_at")


def push(sync: Sync, source: Source, counts: Counter[str], goes_on: Callable[[], bool]) -> bool:
    """Returns whether all is there."""
    after = 0
    while rows := list(_changed(sync).filter(pk__gt=after).order_by("pk")[:CASES_A_ROUND]):
        for row, wanted in zip(rows, _wanted(sync, rows), strict=True):
            if not goes_on():
                return False
            counts["pushed"] += _write(sync, source, row, wanted)
        after = rows[-1].pk
    return True


def _changed(sync: Sync) -> QuerySet[Any]:
    now, reviews = timezone.now(), Review.objects.filter(case=OuterRef("case"))
    # A rater may have the tool open too. Known-answer checks count, since they are rated blind as well.
    being_rated = Exists(reviews.filter(state__in=UNFINISHED).exclude(kind=Review.Kind.IMPORTED))
    rated_here = reviews.made_here().fully_rated().order_by("-pk").values("resolution")[:1]
    rows = sync.traces.filter(case__isnull=False).exclude(case__external_id__startswith=ERASED_ID)
    rows = rows.annotate(
        decision=F("case__routing__decision"),
        resolution=Subquery(rated_here),
        is_hidden=ExpressionWrapper(Q(being_rated) | Q(case__sealed=True), BooleanField()),
        may_export=ExpressionWrapper(
            has_right(Purpose.EXPORT, now, "case__") & readable(now, "case__"), BooleanField()
        ),
        cleared_at=Subquery(Clearance.stored.filter(case=OuterRef("case")).values("changed_at")),
    )
    state = Concat(
        *(part for name in _STATE for part in (Cast(name, TextField()), Value(" "))), output_field=TextField()
    )
    return rows.annotate(state=state).exclude(pushed_for=F("state")).select_related("case")


def _wanted(sync: Sync, rows: Sequence[Any]) -> list[list[Score]]:
    shown = [row for row in rows if not row.is_hidden]
    decisions = Decision.objects.select_related("judgment__judge").in_bulk([row.decision for row in shown])
    resolutions = {row.case_id: row.resolution for row in shown if row.resolution}
    settled = Review.objects.filter(any_of("resolution", resolutions.values()), any_of("case_id", resolutions))
    verdicts = dict(settled.values_list("case", "resolution__verdict"))
    labels, reasons = CriterionLabels(resolutions), _reasons(sync, settled)

    def scores_of(row: Any) -> list[Score]:
        def score(name: str, value: Any, comment: str = "", *, by_people: bool = False) -> Score:
            return Score(score_id(sync, row, name), name, value, comment, by_people)

        scores = []
        if decision := decisions.get(row.decision):
            judge = decision.judgment.judge.name if decision.judgment else ""
            scores += [score(DECISION, decision.outcome), score(DECIDED_BY, decision.decided_by, judge)]
        elif DECISION in row.pushed and not row.decision:
            scores.append(score(DECISION, "withdrawn"))
        if verdict := verdicts.get(row.case_id):
            scores.append(score(VERDICT, verdict, reasons.get(row.case_id, ""), by_people=True))
            given = labels.scores(row.case_id).items()
            scores += [score(f"{OWN_SCORES}score.{key}", float(value), by_people=True) for key, value in given]
        return scores

    return list(map(scores_of, rows))


def _reasons(sync: Sync, settled: QuerySet[Review]) -> dict[int, str]:
    """Of the ratings that bear the verdict out, as far as the case may be exported."""
    texts = RatingText.objects.filter(rating__review__in=settled, rating__amendment=None).exclude(reason="")
    agreeing = texts.filter(rating__verdict=F("rating__review__resolution__verdict")).order_by("rating")
    by_case = defaultdict(list)
    for case_id, reason in agreeing.values_list("case_id", "reason"):
        by_case[case_id].append(reason)
    joined = [(case_id, "\n\n".join(dict.fromkeys(reasons))) for case_id, reasons in by_case.items()]
    cleared = as_exported(sync.workspace, joined)
    return {case_id: text[:LONGEST_COMMENT] for case_id, text in zip(by_case, cleared, strict=True)}


def _write(sync: Sync, source: Source, row: Any, wanted: Sequence[Score]) -> int:
    """Returns how many scores changed there."""
    # The comment follows from the state. A digest of its words would outlive their erasure.
    noted = {each.name: [each.value, each.comment and row.state] for each in wanted}
    is_unsure = not row.pushed_for
    changed = [each for each in wanted if row.pushed.get(each.name) != noted[each.name] or is_unsure]
    removed = [score_id(sync, row, name) for name in row.pushed if name not in noted]
    stored = SyncedTrace.objects.filter(pk=row.pk)
    if changed or removed:
        stored.update(pushed=noted | row.pushed, pushed_for="")  # After a crash, any of these may be there.
        try:
            source.write(row.case.external_id, row.case.created_at, changed, removed)
        except Rejected:
            stored.update(push_refused=True)
            return 0
    stored.update(pushed=noted, pushed_for=row.state, push_refused=False)
    return len(changed) + len(removed)


def score_id(sync: Sync, row: SyncedTrace, name: str) -> str:
    """It holds no number of a row, since a restore gives those out again."""
    return f"judgegov-{content_id(sync.workspace.slug, row.key, name)}"


def note_strays(sync: Sync, known: Mapping[str, SyncedTrace], sightings: Sequence[Sighting]) -> None:
    """After a restore the tool may hold scores of ours that we know nothing of. They are put right by the next push."""
    for trace_id, _, score in sightings:
        row = known.get(trace_id)
        if not (row and score and score.id == score_id(sync, row, score.name)):
            continue
        if row.pushed.get(score.name, [None])[0] != score.value:
            row.pushed, row.pushed_for = row.pushed | {score.name: [score.value, ""]}, ""
            row.save(update_fields=["pushed", "pushed_for"])
            Sync.objects.filter(pk=sync.pk).update(pushed_to=-1)
