"""Everything that happened to one case, for someone who may see it."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Prefetch

from judgegov.base.access.roles import Ability, Actor, can
from review.cases.models import Case
from review.criteria.table import Table
from review.judges.models import Judge, JudgeState, Judgment, JudgmentText
from review.labels.models import Rating, RatingText, Review
from review.routing.models import Change, Decision, Routing


@dataclass
class Trail:
    routing: Routing | None
    judgments: list[Any]  # Each with its `text`, or None.
    reviews: list[Any]  # Each with `answers`: its ratings, each with its `text`.
    decisions: list[Decision]
    changes: list[Change]


def may_see_trail(actor: Actor, case: Any) -> bool:
    """Not while it is masked, nor for a rater to whom it may yet be routed. `case` comes from `with_decisions`."""
    unrouted = case.origin in (Case.Origin.TRAFFIC, Case.Origin.SUITE) and not hasattr(case, "routing")
    return not case.is_masked and not (unrouted and can(actor, Ability.RATE, case.workspace))


def trail_of(case: Case) -> Trail:
    routing = Routing.objects.select_related("decision__grant", "judge__criteria").filter(case=case).first()
    judgments: list[Any] = list(
        Judgment.objects.filter(case=case, run=None).select_related("judge__state", "judge__criteria")
    )
    routed_by = routing.judge_id if routing else None
    # Other teams only repeat what their judges said.
    judgments = [each for each in judgments if each.judge.kind != Judge.TEAM or each.judge_id == routed_by]
    judgments.sort(
        key=lambda each: (
            each.judge_id != routed_by,
            JudgeState.Mode.values.index(each.judge.state.mode),
            each.judge_id,
            each.order,
            each.pk,
        )
    )
    said = {text.pk: text for text in JudgmentText.objects.filter(case=case)}
    for judgment in judgments:
        judgment.text = said.get(judgment.pk)
        _order_scores(judgment, judgment.judge.whole_table)

    ratings = Prefetch("ratings", Rating.objects.select_related("seat").order_by("id"), to_attr="answers")
    found = Review.objects.filter(case=case).real().select_related("resolution", "criteria")
    reviews: list[Any] = list(found.prefetch_related(ratings).order_by("id"))
    written = {text.pk: text for text in RatingText.objects.filter(case=case)}
    for review in reviews:
        for rating in review.answers:
            rating.text, rating.swapped = written.get(rating.pk), bool(rating.seat and rating.seat.swapped)
            _order_scores(rating, review.criteria.table)

    decisions = list(Decision.objects.filter(case=case).select_related("grant__judge", "resolution").order_by("id"))
    return Trail(routing, judgments, reviews, decisions, list(Change.objects.filter(case=case).order_by("id")))


def _order_scores(opinion: Judgment | Rating, table: Table) -> None:
    """As in the criteria table: PostgreSQL returns the keys by length."""
    for side in ("scores_a", "scores_b"):
        if scores := getattr(opinion, side):
            setattr(opinion, side, {key: scores[key] for key in table.by_key if key in scores} | scores)
