"""The blind human review of a regression audit: which cases, what came of them, and what that tells the gate."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from calibration.gold.queries import usable_cases
from calibration.governance.models import BlindCase, RegressionAudit
from calibration.runs.observing import votes_of
from calibration.stats.false_passes import FEWEST_CAUGHT
from calibration.stats.sampling import draw
from calibration.stats.scoring import Observation
from judgegov.base.db import any_of
from review.authority.gate import GRANT_DAYS
from review.authority.grounds import Grounds, Misses, labelled_since, of_members, truths_for
from review.cases.models import readable
from review.cases.queries import lock_cases
from review.judges.authority_models import Grant
from review.judges.homework import homework_among
from review.judges.models import Judge, Judgment
from review.labels.models import UNFINISHED, Review
from review.labels.reasons import Reason
from review.labels.reviews import cancel_reviews, unfinished_reviews
from review.routing.asking import put_to_people
from review.routing.models import Routing

# Drawing one in twenty of the recent cases, by their stored draws, picks those in the default 5% blind sample.
POOL_FACTOR = 20


def draw_cases(judge: Judge, size: int, *, afresh: bool, judged_after: datetime | None = None) -> list[int]:
    """Random recent traffic, escalated or not. `afresh` draws anew, and only where no rating under way would count."""
    recent = Routing.objects.traffic().filter(workspace=judge.workspace, case__sealed=False)
    recent = recent.filter(readable(timezone.now(), "case__"))
    if judge.is_recorded:
        judged = Judgment.objects.filter(case=OuterRef("case"), judge__in=judge.line, run=None)
        recent = recent.filter(Exists(judged.filter(created_at__gte=judged_after) if judged_after else judged))
    draws = dict(recent.order_by("-case_id").values_list("case_id", "draw")[: size * POOL_FACTOR])
    for case_id in homework_among(draws, judge):
        del draws[case_id]
    if not afresh:
        return sorted(sorted(draws, key=draws.__getitem__)[:size])
    begun = unfinished_reviews(draws).filter(ratings__isnull=False).values_list("case_id", flat=True)
    return draw(draws.keys() - set(begun), size)


def put_to_review(audit: RegressionAudit, case_ids: list[int], *, afresh: bool) -> None:
    """Unless `afresh`, a case that people here have already rated blind keeps that result. Callers lock the cases."""
    reviews: dict[int, int] = {}
    if not afresh:
        resolved = Review.objects.filter(any_of("case_id", case_ids), state=Review.State.RESOLVED)
        reviews = dict(resolved.made_here().order_by("id").values_list("case_id", "id"))
    reviews |= put_to_people(audit.workspace, set(case_ids) - reviews.keys(), Review.Kind.REGRESSION)
    BlindCase.objects.bulk_create(BlindCase(audit=audit, case_id=case, review_id=pk) for case, pk in reviews.items())


def waiting_cases(audit: RegressionAudit) -> QuerySet[BlindCase]:
    return audit.blind_cases.filter(readable(timezone.now(), "case__"), review__state__in=UNFINISHED)


@dataclass(frozen=True)
class BlindOutcome:
    reviewed: list[Observation]
    unresolved: int


def outcome_of(audit: RegressionAudit) -> BlindOutcome:
    labelled = list(audit.blind_cases.values_list("case", "review__resolution", "review__resolution__verdict"))
    truths = truths_for(audit.judge, labelled)
    votes = votes_of(audit.judge, truths, audit.blind_run_id)
    reviewed = [
        Observation(case, truth, tuple(votes[case])) for case, truth in truths.items() if truth and case in votes
    ]
    return BlindOutcome(reviewed, len(labelled) - len(reviewed))


def release_reviews(audit: RegressionAudit) -> None:
    """Cancel the reviews that only this audit was waiting for."""
    lock_cases(waiting_cases(audit).values_list("case_id", flat=True))
    shared = BlindCase.objects.filter(review=OuterRef("review"), audit__finished_at=None).exclude(audit=audit)
    sampled = Routing.objects.filter(case=OuterRef("case"), audit_review=OuterRef("review"))
    only_ours = waiting_cases(audit).filter(
        ~Exists(shared),
        ~Exists(sampled),
        review__kind=Review.Kind.REGRESSION,
        review__ratings=None,
        case__routing__decision__isnull=False,
    )
    cancel_reviews(list(only_ours.values_list("review_id", flat=True)))


def grounds_of_audit(audit: RegressionAudit) -> Grounds:
    """Where the blind review holds few failures, those of a representative fixed set are tested as well."""
    reviewed = outcome_of(audit).reviewed
    samples = [Misses.among("the blind review", _as_routed(audit, reviewed))]
    if samples[0].failures < FEWEST_CAUGHT and (fixed := _on_fixed_set(audit)):
        samples.append(Misses.among("the fixed set", fixed))
    members = of_members(audit.judge, samples[0].where, resolutions_of(audit), run_id=audit.blind_run_id)
    return Grounds(labels=labelled_since(audit.judge, _fresh_since(audit), reviewed), samples=samples, members=members)


def resolutions_of(audit: RegressionAudit) -> dict[int, int]:
    resolved = audit.blind_cases.filter(review__resolution__verdict__isnull=False)
    return dict(resolved.values_list("case", "review__resolution"))


def _fresh_since(audit: RegressionAudit) -> datetime:
    """What a judge caught before it was suspended, or before its present grant could have begun, says too little."""
    concerning = audit.workspace.suspensions.filter(criterion__in=["", audit.judge.criterion])
    suspended = concerning.filter(created_at__lte=audit.created_at).order_by("id").last()
    oldest = audit.created_at - timedelta(days=GRANT_DAYS[Grant.Kind.ACTIVE])
    return max(suspended.created_at, oldest) if suspended else oldest


def _answers_with_the_rules(audit: RegressionAudit) -> bool:
    """Certificates are about the judge and the rules together. Any other grant holds whatever the rules become."""
    grant = audit.judge.grants.filter(issued_at__lte=audit.created_at).order_by("id").last()
    return bool(grant and grant.kind == Grant.Kind.CERTIFIED) and audit.trigger != RegressionAudit.Trigger.RESTART


def _as_routed(audit: RegressionAudit, reviewed: list[Observation]) -> list[Observation]:
    """Under certificates, a failure that a rule sent to people did not get through."""
    if not _answers_with_the_rules(audit):
        return reviewed
    routed = Routing.objects.filter(any_of("case_id", (seen.case for seen in reviewed)), judge=audit.judge)
    stopped = set(routed.exclude(reasons__contained_by=[Reason.NO_AUTHORITY.value]).values_list("pk", flat=True))
    return [replace(seen, votes=()) if seen.case in stopped else seen for seen in reviewed]


def _on_fixed_set(audit: RegressionAudit) -> list[Observation]:
    source, run = audit.fixed_set.source, audit.fixed_run
    if not (run and source and source.gold_set.is_representative) or _answers_with_the_rules(audit):
        return []
    votes = votes_of(audit.judge, audit.fixed_set.case_ids, run.run_id)
    fair = votes.keys() - homework_among(votes, audit.judge)
    labelled = usable_cases(source).filter(any_of("case_id", fair)).values_list("case", "resolution", "verdict")
    return [Observation(case, truth, tuple(votes[case])) for case, truth in truths_for(audit.judge, labelled).items()]
