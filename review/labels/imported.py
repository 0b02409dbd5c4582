"""Labels made elsewhere. A case's labels form one finished review, marked as imported."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any

from django.db.models import OuterRef, Subquery
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.db import any_of, copy_rows, reserve_ids
from review.cases.records import LabelRecord
from review.criteria.models import CriteriaVersion
from review.labels.models import Rating, RatingText, Resolution, Review
from review.labels.reviews import OUTCOME_FIELDS
from review.labels.rules import Outcome, outcome_of, rating_fields

Row = dict[str, Any]
_AUTHOR = ("rater_name", "is_adjudication")
_author = itemgetter(*_AUTHOR)
_COMPARED = (*OUTCOME_FIELDS, "scores_a", "scores_b")


def store_labels(
    workspace: Workspace, criteria: CriteriaVersion, labels: Mapping[int, Sequence[LabelRecord]]
) -> tuple[list[int], dict[Any, list[int]]]:
    """Add the labels that are new. Returns the cases that gained one, and the rows to attest."""
    imported = Review.objects.filter(any_of("case_id", labels), kind=Review.Kind.IMPORTED)
    review_ids = dict(imported.values_list("case_id", "id"))
    known: dict[int, list[Row]] = defaultdict(list)
    earlier = Rating.objects.filter(any_of("review_id", review_ids.values()))
    for row in earlier.order_by("id").values("id", "review_id", *_AUTHOR, *_COMPARED):
        known[row["review_id"]].append(row)
    new_cases = [case_id for case_id in labels if case_id not in review_ids]
    review_ids.update(zip(new_cases, reserve_ids(Review, len(new_cases)), strict=True))

    added: list[tuple[int, LabelRecord, Row]] = []
    for case_id, answers in labels.items():
        history = known[review_ids[case_id]]
        for answer in answers:
            fields = rating_fields(answer, criteria.table, pairwise=workspace.is_pairwise)
            row = {"review_id": review_ids[case_id], "rater_name": answer.rater, **fields}
            row["is_adjudication"] = answer.is_adjudication
            if not any(row.items() <= old.items() for old in history):
                history.append(row)
                added.append((case_id, answer, row))
    _number_ratings([row for _, _, row in added], known)

    changed = list(dict.fromkeys(case_id for case_id, _, _ in added))
    common = {"workspace_id": workspace.pk, "kind": "imported", "criteria_id": criteria.pk, "raters": 1}
    copy_rows(Review, [{"id": review_ids[case_id], "case_id": case_id, **common} for case_id in new_cases])
    copy_rows(Rating, [row for _, _, row in added])
    copy_rows(
        RatingText,
        [
            {"rating_id": row["id"], "case_id": case_id, **answer.words}
            for case_id, answer, row in added
            if any(answer.words.values())
        ],
    )
    resolution_ids = _conclude({review_ids[case_id]: known[review_ids[case_id]] for case_id in changed})
    return changed, {Rating: [row["id"] for _, _, row in added], Resolution: resolution_ids}


def _number_ratings(new: Sequence[Row], known: Mapping[int, Sequence[Row]]) -> None:
    """A rater's later label amends their earlier one, so that one person never counts as two."""
    for number, row in zip(reserve_ids(Rating, len(new)), new, strict=True):
        theirs = [old["id"] for old in known[row["review_id"]] if _author(old) == _author(row) and "id" in old]
        row.update(id=number, amends_id=max(theirs, default=None))


def _outcome(history: Sequence[Row]) -> Outcome | None:
    """An adjudication settles what came before it. Labels that follow it must agree with it, and with all the rest."""
    rulings = [row for row in history if row["is_adjudication"]]
    if history[-1]["is_adjudication"]:
        return outcome_of(rulings[-1:], "adjudicated") if rulings[-1]["verdict"] else Outcome("no_consensus")
    standing = list({row["rater_name"]: row for row in history if not row["is_adjudication"]}.values())
    return outcome_of(([row for row in standing if row["verdict"]] or standing) + rulings[-1:])


def _conclude(histories: Mapping[int, Sequence[Row]]) -> list[int]:
    outcomes = {review_id: outcome for review_id, history in histories.items() if (outcome := _outcome(history))}
    rulings = {
        review_id: history[-1]["id"] for review_id, history in histories.items() if history[-1]["is_adjudication"]
    }
    ids = reserve_ids(Resolution, len(outcomes))
    rows = zip(ids, outcomes.items(), strict=True)
    copy_rows(
        Resolution,
        [
            {"id": number, "review_id": review_id, "kind": outcome.kind, "verdict": outcome.verdict}
            | {"criteria": list(outcome.criteria), "failed_critical": list(outcome.failed_critical)}
            | {"adjudication_id": rulings.get(review_id)}
            for number, (review_id, outcome) in rows
        ],
    )
    latest = Subquery(Resolution.objects.filter(review=OuterRef("pk")).order_by("-id").values("id")[:1])
    resolved = Review.objects.filter(any_of("id", outcomes))
    resolved.update(state=Review.State.RESOLVED, resolution=latest, closed_at=timezone.now())
    split = Review.objects.filter(any_of("id", histories.keys() - outcomes.keys()))
    split.update(state=Review.State.ADJUDICATION, resolution=None, closed_at=None)
    return ids
