"""Read what judges said into the plain values that the statistics take."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from calibration.agreement.queries import cases_scored_apart, open_low_consensus_slices
from calibration.gold.models import GoldCase, GoldVersion
from calibration.gold.queries import usable_cases
from calibration.runs.models import Calibration
from calibration.runs.policy import PromotionPolicy
from calibration.stats.scoring import Vote
from judgegov.audit.digests import digest_of
from judgegov.db import any_of
from judgegov.policies.queries import as_of_version
from review.calls.failures import UNHEARD
from review.judges.models import Judge, Judgment
from review.judges.queries import live_judge


def votes_of(
    judge: Judge, case_ids: Iterable[int], run_id: int | None = None, *, heard_only: bool = False
) -> dict[int, list[Vote]]:
    """Votes by case. A failed call drops out once it is made again; `heard_only` omits cases that met an outage."""
    criteria = judge.criteria.table.by_key
    found = Judgment.objects.filter(any_of("case_id", case_ids), judge=judge, run=run_id).order_by("id")
    fields = ("case_id", "order", "repeat", "verdict", "failure", "scores_a", "scores_b")
    calls: dict[int, list[tuple[Vote, str]]] = defaultdict(list)
    for case_id, order, repeat, verdict, failure, scores_a, scores_b in found.values_list(*fields):
        scores = {
            f"{side}:{key}": (value - criteria[key].scale[0]) / criteria[key].span
            for side, given in (("a", scores_a), ("b", scores_b))
            for key, value in (given or {}).items()
        }
        kept = [(old, why) for old, why in calls[case_id] if old.verdict or (old.order, old.repeat) != (order, repeat)]
        calls[case_id] = [*kept, (Vote(verdict, order, repeat, scores), failure)]
    return {
        case_id: [vote for vote, _ in made]
        for case_id, made in calls.items()
        if not (heard_only and any(failure in UNHEARD for _, failure in made))
    }


def observe_gold(judge: Judge, version: GoldVersion, policy_version: int) -> Calibration:
    """An unsaved calibration with its evidence as it stands now, both judges on the same surviving cases."""
    workspace, gold_set = judge.workspace, version.gold_set
    live = live_judge(workspace)
    baseline = live if live != judge else None
    entries = list(usable_cases(version).select_related("case").order_by("case_id"))
    case_ids = [entry.case_id for entry in entries]
    ours, theirs = votes_of(judge, case_ids), votes_of(baseline, case_ids) if baseline else {}
    unsettled = open_low_consensus_slices(workspace)
    scored_apart = cases_scored_apart(workspace, unsettled)
    observed = [
        {
            "case": entry.case_id,
            "truth": entry.verdict,
            "major": entry.major,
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
    policy = as_of_version(workspace, PromotionPolicy, policy_version)
    limits = asdict(policy.limits(gold_set.purpose, gold_set.sealed_attempts))
    route = asdict(policy.not_worse(pairwise=workspace.is_pairwise))
    return Calibration(
        workspace=workspace,
        judge=judge,
        mode="live" if live == judge else judge.state.mode,
        baseline=baseline,
        gold_version=version,
        policy_version=policy_version,
        limits=limits,
        observed=observed,
        evidence=digest_of([judge.pk, live and live.pk, version.pk, limits, route, observed]),
    )


def _slices(entry: GoldCase) -> list[list[str]]:
    values = {
        "difficulty": [entry.difficulty],
        "hard_type": entry.hard_types,
        "domain": [entry.case.domain],
        "criterion": entry.criteria,
    }
    return [[dimension, value] for dimension, held in values.items() for value in held if value]


def _verdicts(votes: Mapping[int, list[Vote]], case_id: int) -> list[list[Any]]:
    return [[vote.verdict, vote.order, vote.repeat] for vote in votes.get(case_id, ())]
