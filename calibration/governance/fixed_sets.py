"""The fixed set, a judge's runs over it, and the reference that they are measured against."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from calibration.gold.models import GoldVersion
from calibration.gold.queries import require_unsealed, usable_cases
from calibration.governance.models import FixedRun, FixedSet, Reference
from calibration.governance.policy import GovernancePolicy
from calibration.runs.observing import votes_of
from calibration.stats.sampling import draw
from calibration.stats.scoring import JudgeAnswer, verdict_changed
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import SYSTEM, Ability, Actor, require
from judgegov.base.audit.actions import record
from judgegov.base.db import any_of
from judgegov.base.errors import Conflict, Refused
from judgegov.base.policies.queries import current
from review.calls.batches import start_run
from review.cases.models import Case, Purpose, has_right, readable
from review.judges.models import Judge
from review.routing.queries import traffic

RECENT_CASES = 2000
# A run with fewer replies than this share of the set is no basis for measuring later ones.
REFERENCE_COVERAGE = 0.9


def fixed_set_of(workspace: Workspace) -> FixedSet | None:
    return FixedSet.objects.filter(workspace=workspace).select_related("source__gold_set").order_by("id").last()


def require_fixed_set(workspace: Workspace) -> FixedSet:
    if fixed_set := fixed_set_of(workspace):
        return fixed_set
    raise Conflict("This workspace has no fixed set yet. Choose one under Who decides, More, Drift.")


def cases_of(fixed_set: FixedSet) -> QuerySet[Case]:
    """Those that may still be used."""
    now = timezone.now()
    cases = Case.objects.filter(any_of("id", fixed_set.case_ids), readable(now)).order_by("id")
    return cases.filter(has_right(Purpose.GOLD, now)) if fixed_set.source_id else cases


def case_ids_of(fixed_set: FixedSet) -> list[int]:
    return list(cases_of(fixed_set).values_list("id", flat=True))


@transaction.atomic
def choose_fixed_set(*, actor: Actor, workspace: Workspace, source: GoldVersion | None) -> FixedSet:
    """Draw it at random from a gold version or, without one, from recent traffic. Every reference starts anew."""
    require(actor, Ability.GOVERN, workspace)
    policy = current(workspace, GovernancePolicy)
    if source:
        require_unsealed(source.gold_set)
        pool = list(usable_cases(source).values_list("case_id", flat=True))
    else:
        recent = traffic(workspace).filter(readable(timezone.now()), sealed=False).order_by("-id")
        pool = list(recent.values_list("id", flat=True)[:RECENT_CASES])
    if len(pool) < policy.min_cases:
        raise Refused(
            f"A fixed set needs at least {policy.min_cases} cases, and {source or 'traffic'} has {len(pool)}.",
            field="gold",
        )
    case_ids = draw(pool, policy.fixed_set_cases)
    fixed_set = FixedSet.objects.create(workspace=workspace, created_by=actor.user, source=source, case_ids=case_ids)
    record(actor, "fixed_set.chosen", workspace, fixed_set, gold_version=source and source.pk, cases=len(case_ids))
    return fixed_set


def reference_of(judge: Judge, fixed_set: FixedSet) -> dict[int, list[JudgeAnswer]] | None:
    reference = Reference.objects.filter(judge=judge, fixed_set=fixed_set).first()
    if reference is None:
        return None
    return {int(case_id): [JudgeAnswer(**vote) for vote in votes] for case_id, votes in reference.votes.items()}


def freeze_reference(judge: Judge, fixed_set: FixedSet, votes: dict[int, list[JudgeAnswer]]) -> None:
    frozen = {case_id: [asdict(vote) for vote in of_case] for case_id, of_case in votes.items()}
    reference = Reference.objects.create(workspace=judge.workspace, judge=judge, fixed_set=fixed_set, votes=frozen)
    record(SYSTEM, "reference.frozen", judge.workspace, reference, judge=judge.pk, cases=len(votes))


def is_a_basis(judge: Judge, votes: dict[int, list[JudgeAnswer]], size: int) -> bool:
    """Whether these can be a reference or its repeat. A pipeline may not say that a call failed."""
    replies = [each for each in votes.values() if not judge.is_recorded or all(vote.verdict for vote in each)]
    return len(replies) >= max(REFERENCE_COVERAGE * size, 1)


def runs_of(judge: Judge, fixed_set: FixedSet) -> QuerySet[FixedRun]:
    return FixedRun.objects.filter(judge=judge, fixed_set=fixed_set).order_by("id")


@transaction.atomic
def start_fixed_runs(*, actor: Actor, judge: Judge, purpose: str = "canary", repeats: int = 1) -> list[FixedRun]:
    """Call the judge on the fixed set in both orders: twice if it has no reference yet, or else once."""
    require(actor, Ability.MANAGE, judge.workspace)
    fixed_set = require_fixed_set(judge.workspace)
    case_ids, started = case_ids_of(fixed_set), []
    for _ in range(1 if Reference.objects.filter(judge=judge, fixed_set=fixed_set).exists() else 2):
        batch = start_run(
            actor=actor,
            judge=judge,
            case_ids=case_ids,
            purpose=purpose,
            repeats=repeats,
            both_orders=True,
        )
        assert batch.run is not None
        started.append(
            FixedRun.objects.create(
                workspace=judge.workspace, created_by=actor.user, judge=judge, fixed_set=fixed_set, run=batch.run
            )
        )
    return started


@transaction.atomic
def finish_run(run_id: int) -> FixedRun:
    """Compare a run whose judgments are all in with the reference, or make it the reference."""
    found = FixedRun.objects.get(pk=run_id)
    judge, fixed_set = found.judge, found.fixed_set
    # One at a time for a fixed set, since the order of finishing decides which part a run plays.
    FixedSet.objects.select_for_update(no_key=True).get(pk=fixed_set.pk)
    found.refresh_from_db()
    if found.finished_at:
        return found
    case_ids, reference = case_ids_of(fixed_set), reference_of(judge, fixed_set)
    votes = votes_of(judge, case_ids, found.run_id)
    compared = votes.keys() if reference is None else votes.keys() & reference.keys()
    if compared and runs_of(judge, fixed_set).filter(part=FixedRun.Part.REPEAT).exists():
        found.part = FixedRun.Part.CANARY
    elif not is_a_basis(judge, votes, len(case_ids)):
        found.part = FixedRun.Part.VOID
    elif reference is None:
        found.part = FixedRun.Part.REFERENCE
        freeze_reference(judge, fixed_set, votes)
    else:
        found.part = FixedRun.Part.REPEAT
    found.n, found.finished_at = len(compared), timezone.now()
    found.flipped = _flipped(compared, reference, votes) if reference else []
    found.save()
    facts: dict[str, Any] = {"judge": judge.pk, "part": found.part, "n": found.n, "flipped": len(found.flipped)}
    record(SYSTEM, "fixed_run.finished", judge.workspace, found, **facts)
    return found


def _flipped(
    case_ids: Iterable[int], reference: dict[int, list[JudgeAnswer]], votes: dict[int, list[JudgeAnswer]]
) -> list[int]:
    return sorted(case_id for case_id in case_ids if verdict_changed(reference[case_id], votes[case_id]))
