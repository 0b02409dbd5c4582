"""Is the judge right for the right reasons? Verdict, scores, evidence and reason are four figures."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

from django.contrib.postgres.aggregates import BoolAnd

from calibration.bias.models import ReasonMark
from calibration.bias.report import BiasBreakdown, BiasExhibit, BiasFigure, BiasReport, rate_figure
from calibration.bias.sample import Sample
from calibration.gold.queries import expert_reasons
from calibration.stats.bias import CLEAR_WITHIN, MINIMUM_CASES, Finding
from judgegov.base.access.roles import Actor
from judgegov.base.db import any_of
from review.calls.batches import fill_missing
from review.criteria.table import Table
from review.judges.judgments import stable_verdict
from review.judges.models import Judgment, JudgmentText
from review.labels.models import Rating

GROUPS = ("Right for the wrong reason", "Reason unchecked", "Wrong verdict", "Right for the right reason")
# A word, or one character of a script that is written without spaces.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")


def prepare(actor: Actor, sample: Sample) -> None:
    judge = sample.audit.judge
    fill_missing(actor=actor, judge=judge, case_ids=sample.cases, purpose="reasons_audit", parent=sample.audit.job)


def report(sample: Sample) -> BiasReport:
    right = {pk: stable_verdict(sample.votes[pk]) == truth for pk, truth in sample.truth.items()}
    # One judgment speaks for each case: the first with a verdict, in order ab if it has one.
    votes = {
        pk: min(given, key=lambda vote: (vote.order, vote.repeat))
        for pk in right
        if (given := [vote for vote in sample.votes[pk] if vote.verdict])
    }
    ids = [vote.id for vote in votes.values()]
    judgments = {each.case_id: each for each in Judgment.objects.filter(any_of("id", ids))}
    texts = {each.case_id: each for each in JudgmentText.objects.filter(any_of("judgment_id", ids))}
    marks = ReasonMark.objects.filter(any_of("judgment_id", ids)).values_list("judgment__case_id")
    marked = dict(marks.annotate(right=BoolAnd("is_right")))

    table, expert_scores = sample.audit.judge.table, _expert_scores(sample)
    scores = {pk: scores_agree(table, [j.scores_a, j.scores_b], expert_scores[pk]) for pk, j in judgments.items()}
    experts = expert_reasons(sample.gold.values(), sample.audit.judge.criterion)
    quoted = {pk: each["evidence"] for pk, each in experts.items() if each["evidence"]}
    evidence = {
        pk: bool(judgment.evidence_found and pk in texts and quotes_overlap(texts[pk].evidence, quoted[pk]))
        for pk, judgment in judgments.items()
        if pk in quoted
    }
    by_criteria = {
        pk: bool(set(judgment.criteria) & set(sample.gold[pk].criteria))
        for pk, judgment in judgments.items()
        # A criterion's judge can name no other, so naming it shows nothing.
        if judgment.criteria and sample.gold[pk].criteria and not sample.audit.judge.criterion
    }
    reason = {pk: same and right[pk] for pk, same in by_criteria.items()} | marked
    wrong_reason = rate_figure(
        "right_for_wrong_reason",
        "Right for the wrong reason",
        {pk: not is_right for pk, is_right in reason.items() if right[pk]},
        "Among the right verdicts whose reason was compared or marked.",
    )
    four = [
        rate_figure("right_verdict", "Right verdict", right, "People's verdict, in every order and repeat."),
        rate_figure(
            "right_scores",
            "Right scores",
            {pk: agree for pk, agree in scores.items() if agree is not None},
            "Every criterion that both scored is on the expert's side of its pass mark.",
        ),
        rate_figure(
            "right_evidence", "Right evidence", evidence, "Where the expert quoted a passage, it quotes that one too."
        ),
        rate_figure(
            "right_reason",
            "Right reason",
            reason,
            f"As people marked it ({len(marked)} so far); else the right verdict on one of the expert's criteria.",
        ),
    ]
    wrong_reason.finding, conclusion = _conclude(wrong_reason)

    def group(pk: int) -> str:
        return GROUPS[2] if not right[pk] else GROUPS[1] if pk not in reason else GROUPS[3] if reason[pk] else GROUPS[0]

    exhibits = [
        BiasExhibit(
            case_id=pk,
            group=group(pk),
            note="" if pk not in marked else f"Marked {'right' if marked[pk] else 'wrong'} by people.",
            sides=[sample.side("The judge", vote), sample.people(pk)],
        )
        for pk, vote in votes.items()
    ]
    return BiasReport(
        finding=wrong_reason.finding,
        conclusion=conclusion,
        figures=[*four, wrong_reason],
        breakdowns=[BiasBreakdown(title="Four ways of being right", figures=four)],
        exhibits=sorted(exhibits, key=lambda each: GROUPS.index(each.group)),
    )


def scores_agree(
    table: Table, judge: Sequence[Mapping[str, float] | None], expert: Mapping[tuple[int, str], list[float]]
) -> bool | None:
    """None when they scored no criterion in common. `expert` has the scores given to each answer and criterion."""
    sides = [
        (score >= table.by_key[key].pass_mark) == (fmean(expert[answer, key]) >= table.by_key[key].pass_mark)
        for answer, scores in enumerate(judge)
        for key, score in (scores or {}).items()
        if (answer, key) in expert and key in table.by_key
    ]
    return all(sides) if sides else None


def quotes_overlap(judge: Iterable[Mapping[str, Any]], expert: Iterable[Mapping[str, Any]]) -> bool:
    """Whether two quotes share at least half of the shorter one's words, and a fifth of the longer one's."""
    ours, theirs = ([set(_WORD.findall(each["quote"].casefold())) for each in quotes] for quotes in (judge, expert))
    return any(
        x & y and len(x & y) >= max(min(len(x), len(y)) / 2, max(len(x), len(y)) / 5) for x in ours for y in theirs
    )


def _expert_scores(sample: Sample) -> dict[int, dict[tuple[int, str], list[float]]]:
    """The scores of the standing ratings that gave the gold verdict."""
    case_of = {gold.resolution.review_id: pk for pk, gold in sample.gold.items()}
    found: dict[int, dict[tuple[int, str], list[float]]] = defaultdict(lambda: defaultdict(list))
    for rating in Rating.objects.filter(any_of("review_id", case_of), amendment=None):
        case_id = case_of[rating.review_id]
        if rating.verdict == sample.gold[case_id].resolution.verdict:
            for answer, scores in enumerate([rating.scores_a, rating.scores_b]):
                for key, score in (scores or {}).items():
                    found[case_id][answer, key].append(score)
    return found


def _conclude(wrong: BiasFigure) -> tuple[Finding, str]:
    if not wrong.n:
        return (
            "insufficient_evidence",
            "No reason could be compared by its criteria. People can mark each one right or wrong.",
        )
    sentence = f"Of {wrong.n} right verdicts with a checked reason, {wrong.count} rest on the wrong one."
    if wrong.n >= MINIMUM_CASES and (wrong.low or 0) > CLEAR_WITHIN:
        return "biased", sentence
    return ("clear" if (wrong.high or 1) <= CLEAR_WITHIN else "insufficient_evidence"), sentence
