"""What the page shows of each input: both answers, and what their judges and raters said."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import F

from judgegov.base.access.roles import Ability, Actor, can
from judgegov.base.db import any_of
from review.cases.models import CaseText
from review.cases.suites.models import Answer, Suite
from review.judges.models import Judge, JudgeState, Judgment, JudgmentText
from review.labels.models import UNFINISHED, RatingText, Review
from review.suites.queries import sources_of
from review.suites.rules import Row, Tested

MOST_OPINIONS = 8


@dataclass
class Opinion:
    who: str
    verdict: str | None
    reason: str


@dataclass
class Side:
    answer: Tested
    text: CaseText | None
    opinions: list[Opinion]
    is_with_people: bool


@dataclass
class Shown:
    row: Row
    input: Any
    a: Side | None
    b: Side | None

    @property
    def sources_differ(self) -> bool:
        before, after = self.a and self.a.text, self.b and self.b.text
        return bool(before and after and before.context != after.context)


def side_by_side(actor: Actor, suite: Suite, rows: Sequence[Row]) -> list[Shown]:
    answers = [answer for row in rows for answer in (row.a, row.b) if answer]
    sources = sources_of(list(suite.inputs.filter(any_of("id", (row.input_id for row in rows)))))
    texts = (
        CaseText.objects.select_related("case")
        .filter(case__sealed=False)
        .in_bulk([*sources.values(), *(each.case_id for each in answers)])
    )
    # Someone who may yet rate an answer must not read what was said of it.
    may_rate = can(actor, Ability.RATE, suite.workspace)
    heard = {each.case_id: each.decided_on or each.first for each in answers if each.decided_on or not may_rate}
    opinions = _opinions(heard.values())
    alike = Answer.objects.filter(any_of("first_id", (each.first for each in answers)))
    with_people = set(alike.filter(case__reviews__state__in=UNFINISHED).values_list("first", flat=True))

    def side(answer: Tested | None) -> Side | None:
        if answer is None:
            return None
        said = opinions[heard.get(answer.case_id, 0)][:MOST_OPINIONS]
        return Side(answer, texts.get(answer.case_id), said, answer.first in with_people)

    def input_of(row: Row) -> Any:
        holders = (sources.get(row.input_id), *(each.case_id for each in (row.b, row.a) if each))
        return next((texts[case].input for case in holders if case in texts), None)

    return [Shown(row, input_of(row), side(row.a), side(row.b)) for row in rows]


def _opinions(case_ids: Collection[int]) -> dict[int, list[Opinion]]:
    """People's first, and then the judges', failures before passes."""
    found = defaultdict(list)
    settled = Review.objects.standing().filter(any_of("case_id", case_ids), state=Review.State.RESOLVED)
    ratings = RatingText.objects.filter(rating__review__in=settled, rating__amendment=None, case__sealed=False)
    for case_id, verdict, reason in ratings.order_by("pk").values_list("case", "rating__verdict", "reason"):
        found[case_id].append(Opinion("A rater", verdict, reason))
    judgments = Judgment.objects.filter(any_of("case_id", case_ids), run=None, case__sealed=False)
    judgments = judgments.exclude(judge__kind=Judge.TEAM).exclude(judge__state__mode=JudgeState.Mode.RETIRED)
    reasons = dict(JudgmentText.objects.filter(any_of("case_id", case_ids)).values_list("pk", "reason"))
    in_order = judgments.order_by(F("verdict").asc(nulls_last=True), "pk")
    for pk, case_id, judge, verdict in in_order.values_list("pk", "case", "judge__name", "verdict"):
        found[case_id].append(Opinion(judge, verdict, reasons.get(pk, "")))
    return found
