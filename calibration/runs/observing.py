"""Read what judges said into the plain values that the statistics take."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from calibration.agreement.queries import cases_scored_apart, open_low_consensus_slices
from calibration.gold.candidates import unrated_when_admitted
from calibration.gold.models import GoldCase, GoldVersion
from calibration.gold.queries import labelled_for, usable_cases
from calibration.gold.versions import MOST_UNRATED
from calibration.runs.models import COMPARED, Calibration
from calibration.stats.promotion import passes_only_without
from calibration.stats.scoring import JudgeAnswer
from judgegov.base.audit.digests import digest_of
from judgegov.base.db import any_of
from judgegov.base.policies.queries import as_of_version
from review.authority.policy import PromotionPolicy
from review.authority.state import Authority
from review.calls.queries import heard_votes, lost_to_outage
from review.cases.models import Impact
from review.judges.homework import homework_among
from review.judges.models import Judge, Judgment
from review.judges.queries import other_model


def votes_of(judge: Judge, case_ids: Iterable[int], run_id: int | None = None) -> dict[int, list[JudgeAnswer]]:
    """The votes that are evidence, by case, with their scores."""
    criteria, heard = judge.whole_table.by_key, heard_votes(judge, case_ids, run_id)
    scored = Judgment.objects.filter(any_of("case_id", heard), judge=judge, run=run_id)
    scores = {
        pk: {
            f"{side}:{key}": (value - criteria[key].scale[0]) / criteria[key].span
            for side, given in (("a", scores_a), ("b", scores_b))
            for key, value in (given or {}).items()
        }
        for pk, scores_a, scores_b in scored.values_list("id", "scores_a", "scores_b")
    }
    return {
        case_id: [JudgeAnswer(vote.verdict, vote.order, vote.repeat, scores[vote.id]) for vote in votes]
        for case_id, votes in heard.items()
    }


def observe_gold(judge: Judge, version: GoldVersion, policy_version: int, other: Judge | None = None) -> Calibration:
    """An unsaved calibration with its evidence as it stands now, both judges on the same surviving cases.

    `other` takes the live judge's place. Cases that shaped either judge are left out.
    """
    workspace, gold_set = judge.workspace, version.gold_set
    live = Authority(workspace).incumbent(judge)
    baseline = other or (live if live != judge else None)
    labelled = labelled_for(judge, usable_cases(version).select_related("case").order_by("case_id"))
    homework = homework_among(labelled, judge, baseline)
    entries = [entry for entry in labelled.values() if entry.case_id not in homework]
    case_ids = [entry.case_id for entry in entries]
    ours, theirs = votes_of(judge, case_ids), votes_of(baseline, case_ids) if baseline else {}
    unsettled = open_low_consensus_slices(workspace)
    scored_apart = cases_scored_apart(workspace, unsettled)
    observed = [
        {
            "case": entry.case_id,
            "truth": entry.verdict,
            "major": _is_major(entry, judge),
            "slices": _slices(entry),
            "apart": entry.case_id in scored_apart
            or any(
                task.covers(entry.case.domain, [*entry.hard_types, *entry.case.hard_types], entry.criteria)
                for task in unsettled
            ),
            "judge": _verdicts(ours, entry.case_id),
            "baseline": _verdicts(theirs, entry.case_id),
        }
        for entry in entries
    ]
    for side, called in (("judge", judge), ("baseline", baseline)):
        lost = lost_to_outage(called, case_ids) if called else set()
        for row in observed:
            if row["case"] in lost:
                row[f"{side}_lost"] = True
    # Either keeps every check from passing. What a candidate's earlier model said is no evidence about its next.
    unrated = unrated_when_admitted(version)
    half_rated = unrated > MOST_UNRATED * (unrated + version.size)
    flaws = {"other_model": live != judge and other_model(judge), "unrated": half_rated and unrated}
    flaws = {name: found for name, found in flaws.items() if found}
    policy = as_of_version(workspace, PromotionPolicy, policy_version)
    thresholds = policy.limits(gold_set.purpose, gold_set.sealed_attempts)
    limits = asdict(thresholds)
    route = asdict(policy.not_worse(pairwise=workspace.is_pairwise))
    found = Calibration(
        workspace=workspace,
        judge=judge,
        mode=COMPARED if other else "live" if live == judge else judge.state.mode,
        baseline=baseline,
        gold_version=version,
        policy_version=policy_version,
        limits=limits,
        observed=observed,
        checks=flaws,
        evidence=digest_of(
            [judge.pk, other.pk if other else live and live.pk, version.pk, limits, route, observed, *flaws.values()]
        ),
    )
    # The cases that people rate last are often the judge's errors.
    if unrated and passes_only_without(unrated, found.observations(), thresholds, pairwise=workspace.is_pairwise):
        found.checks["unrated"] = unrated
    return found


def _is_major(entry: GoldCase, judge: Judge) -> bool:
    """Whether a miss by this judge would be a major one."""
    if not judge.criterion:
        return entry.major
    return judge.table.criteria[0].critical or entry.case.impact == Impact.HIGH


def _slices(entry: GoldCase) -> list[list[str]]:
    values = {
        "difficulty": [entry.difficulty],
        "hard_type": entry.hard_types,
        "domain": [entry.case.domain],
        "criterion": entry.criteria,
    }
    return [[dimension, value] for dimension, held in values.items() for value in held if value]


def _verdicts(votes: Mapping[int, list[JudgeAnswer]], case_id: int) -> list[list[Any]]:
    return [[vote.verdict, vote.order, vote.repeat] for vote in votes.get(case_id, ())]
