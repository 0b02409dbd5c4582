"""Labels made elsewhere. A case's labels form one finished review, marked as imported."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any

from django.db.models import OuterRef, Subquery
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.db import any_of
from judgegov.base.rows import copy_rows, reserve_ids
from review.cases.records import LabelRecord
from review.criteria.models import CriteriaVersion
from review.labels.models import Rating, RatingText, Resolution, Review
from review.labels.reviews import OUTCOME_FIELDS
from review.labels.rules import Outcome, outcome_of, rating_fields

Row = dict[str, Any]
Sent = tuple[LabelRecord, Row]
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
    for row in earlier.order_by("id").values("id", "review_id", "amends_id", "round", *_AUTHOR, *_COMPARED):
        known[row["review_id"]].append(row)
    new_cases = [case_id for case_id in labels if case_id not in review_ids]
    review_ids.update(zip(new_cases, reserve_ids(Review, len(new_cases)), strict=True))

    added: list[tuple[int, LabelRecord, Row]] = []
    for case_id, answers in labels.items():
        history, sent = known[review_ids[case_id]], []
        for answer in answers:
            fields = rating_fields(answer, criteria.table, pairwise=workspace.is_pairwise)
            row = {"review_id": review_ids[case_id], "rater_name": answer.rater, **fields}
            number = (answer.review or {}).get("round")
            sent.append((answer, row | {"is_adjudication": answer.is_adjudication, "round": number and int(number)}))
        for answer, row in _not_yet_stored(_without_repeats(sent), history):
            row["round"] = row["round"] or max((old["round"] for old in history if old["round"]), default=None)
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


def _without_repeats(sent: Sequence[Sent]) -> list[Sent]:
    """A table repeats a label on each judgment's row. An adjudication is a repeat only if nothing came between."""
    kept: list[Sent] = []
    latest: dict[Any, Row] = {}
    for answer, row in sent:
        before = kept[-1][1] if kept and row["is_adjudication"] else latest.get(_author(row))
        if before != row:
            kept.append((answer, row))
            latest[_author(row)] = row
    return kept


def _not_yet_stored(sent: Sequence[Sent], history: Sequence[Row]) -> list[Sent]:
    """Each stored label accounts for one equal label sent, so sending a file again changes nothing."""
    unmatched, new = list(zip(rounds_of(row["round"] for row in history), history, strict=True)), []
    for answer, row in sent:
        said = {name: value for name, value in row.items() if name != "round"}
        equal = (old for old in unmatched if row["round"] in (None, old[0]) and said.items() <= old[1].items())
        if found := next(equal, None):
            unmatched.remove(found)
        else:
            new.append((answer, row))
    return new


def rounds_of(stated: Iterable[int | None]) -> list[int]:
    """The round of each rating of a review, in the order stored. One that states none joins the latest so far."""
    rounds, latest = [], 1
    for number in stated:
        latest = max(latest, number or 1)
        rounds.append(number or latest)
    return rounds


def last_round(history: Sequence[Row]) -> list[Row]:
    """Where a case was reviewed several times, the last review's labels stand, as they did there."""
    rounds = rounds_of(row["round"] for row in history)
    last = max(rounds)
    return [row for number, row in zip(rounds, history, strict=True) if number == last]


def _number_ratings(new: Sequence[Row], known: Mapping[int, Sequence[Row]]) -> None:
    """A rater's later label amends their earlier one, so that one person never counts as two."""
    for number, row in zip(reserve_ids(Rating, len(new)), new, strict=True):
        history = [old for old in known[row["review_id"]] if "id" in old]
        amended = {old["amends_id"] for old in history}
        theirs = [(old["round"] or 1, old["id"]) for old in history if _author(old) == _author(row)]
        earlier = [(at, pk) for at, pk in theirs if at <= (row["round"] or 1) and pk not in amended]
        row.update(id=number, amends_id=max(earlier)[1] if earlier else None)


def _outcome(history: Sequence[Row]) -> Outcome | None:
    """An adjudication settles what came before it. Labels that follow it must agree with it, and with all the rest."""
    rulings = [row for row in history if row["is_adjudication"]]
    if history[-1]["is_adjudication"]:
        return outcome_of(rulings[-1:], "adjudicated") if rulings[-1]["verdict"] else Outcome("no_consensus")
    standing = list({row["rater_name"]: row for row in history if not row["is_adjudication"]}.values())
    return outcome_of(([row for row in standing if row["verdict"]] or standing) + rulings[-1:])


def _conclude(histories: Mapping[int, Sequence[Row]]) -> list[int]:
    histories = {review_id: last_round(history) for review_id, history in histories.items()}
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
