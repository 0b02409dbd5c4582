"""Two releases' answers to a suite, input by input."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from django.db.models import BooleanField, ExpressionWrapper, F, Q

from calibration.gold.versions import is_major
from judgegov.base.access.roles import Actor
from judgegov.base.db import any_of
from judgegov.base.errors import NotFound
from review.cases.suites.models import Answer, Suite
from review.judges.models import JudgeState, Judgment
from review.labels.blindness import masked_among
from review.labels.models import Review
from review.suites.queries import inputs_of, releases_of, showable, sources_of
from review.suites.rules import Row, State, Tested, rows_for


def compare(actor: Actor, suite: Suite, a: str, b: str) -> list[Row]:
    """Regressions first. A decision on a case that is masked for the actor counts as not yet made."""
    earlier, later = (_answers(actor, suite, release) for release in (a, b))
    inputs = list(inputs_of(suite).order_by("pk"))
    disputed = _disputed([each for answers in later.values() for each in answers])
    # Nobody can rate an answer whose text is gone, so the release must answer again.
    legible = showable(each.case_id for answers in later.values() for each in answers)
    sources, rows = sources_of(inputs), []
    for each in inputs:
        answers = [answer for answer in later[each.pk] if answer.outcome or answer.case_id in legible]
        answers = [disputed.get(answer.case_id, answer) for answer in answers]
        if answers or each.pk in sources:
            rows += rows_for(each.pk, earlier[each.pk], answers)
    order = list(State)
    return sorted(rows, key=lambda row: (order.index(row.state), not row.is_major))


def _disputed(answers: Sequence[Tested]) -> dict[int, Tested]:
    """By case, the repeated answers whose own verdicts go against the approval that they would keep."""
    approved = {
        each.case_id: each
        for each in answers
        if each.outcome == "pass" and not each.by_people and each.decided_on != each.case_id
    }
    has_a_say = Q(judge__state__mode__in=[JudgeState.Mode.LIVE, JudgeState.Mode.PANEL])
    failed = Judgment.objects.filter(any_of("case_id", approved), run=None, verdict="fail")
    said = failed.values_list("case", ExpressionWrapper(has_a_say, BooleanField()), "judge__name", "case__checked_by")
    return {
        case: replace(approved[case], outcome=None, decided_on=None, is_disputed=True)
        for case, counts, judge, checks in said
        if counts or judge in checks
    }


def _answers(actor: Actor, suite: Suite, release: str) -> dict[int, list[Tested]]:
    """By input, the answers that came last. So a release can be run again."""
    sent = Answer.objects.with_time().filter(input__suite=suite, case__release=release).order_by("case")
    about = ("case__external_id", "case__failed_at_source", "case__impact", "input__source__impact")
    rows = list(sent.values("case", "input", "first", "at", *about))
    if not rows:
        names = ", ".join(each.name for each in releases_of(suite, 10)) or "none"
        raise NotFound(f"Release “{release}” has sent no answers to {suite}. The latest releases are: {names}.")
    last: dict[int, Any] = {}
    for row in rows:
        last[row["input"]] = max(row["at"], last.get(row["input"], row["at"]))
    rows = [row for row in rows if row["at"] == last[row["input"]]]
    decisions, found = _decisions(actor, suite, {row["first"] for row in rows}), defaultdict(list)
    for row in rows:
        answer = Tested(row["case"], row["case__external_id"], row["first"], row["case__failed_at_source"])
        decision = decisions.get(answer.first, {})
        if answer.failed_at_source:
            answer = replace(answer, outcome="fail")
        elif decision:
            by_people = bool(decision["resolution"]) or decision["is_confirmed"]
            answer = replace(answer, outcome=decision["outcome"], decided_on=decision["case"], by_people=by_people)
        impacts, failed = (row["case__impact"], row["input__source__impact"]), decision.get("failed_critical", ())
        major = any(is_major(failed_critical=failed, impact=impact) for impact in impacts)
        found[row["input"]].append(replace(answer, major=major and answer.outcome == "fail"))
    return found


def _decisions(actor: Actor, suite: Suite, firsts: set[int]) -> dict[int, dict[str, Any]]:
    """For each text, people's latest decision, or else the judge's first."""
    decided = Answer.objects.filter(any_of("first_id", firsts), case__routing__decision__isnull=False)
    paths = {"outcome": "outcome", "resolution": "resolution", "failed_critical": "judgment__failed_critical"}
    columns = {name: F(f"case__routing__decision__{path}") for name, path in paths.items()}
    rows: list[Any] = list(decided.order_by("case__routing__decision").values("case", "first", **columns))
    # Where people confirmed the judge, its decision stays, and their review says whether the failure is major.
    reviews = Review.objects.standing().filter(any_of("case_id", (row["case"] for row in rows)))
    by_people = dict(
        reviews.filter(resolution__verdict__isnull=False).values_list("case", "resolution__failed_critical")
    )
    standing: dict[int, dict[str, Any]] = {}
    for row in rows:
        row["failed_critical"] = by_people.get(row["case"], row["failed_critical"]) or ()
        row["is_confirmed"] = row["case"] in by_people
        if row["is_confirmed"] or row["first"] not in standing:
            standing[row["first"]] = row
    hidden = masked_among(actor, suite.workspace, (row["case"] for row in standing.values()))
    return {first: row for first, row in standing.items() if row["case"] not in hidden}
