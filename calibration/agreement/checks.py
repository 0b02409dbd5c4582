"""Known-answer checks: resolved cases put to one rater again, as if they were ordinary work."""

import math
import random
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from django.db import transaction
from django.db.models import Exists, F, Func, Max, OuterRef, Q, QuerySet
from django.utils import timezone

from calibration.agreement.models import KnownAnswer, RaterCheck
from calibration.agreement.policy import CheckPolicy
from calibration.stats.rates import Rate, rate
from calibration.stats.sampling import draw
from judgegov.base.access.models import User, Workspace
from judgegov.base.access.roles import SYSTEM, Ability, Actor, people_who_can, require
from judgegov.base.audit.actions import record
from judgegov.base.audit.digests import to_ranges
from judgegov.base.errors import NotFound, Refused
from judgegov.base.inbox.actions import notify
from judgegov.base.policies.queries import current
from review.cases.queries import lock_cases
from review.criteria.models import CaseExample
from review.labels.deadlines import DeadlinePolicy, terms_for
from review.labels.models import RaterHold, Rating, Recusal, Review, Seat
from review.labels.reviews import NewReview, cancel_reviews, open_reviews
from review.labels.seats import is_held_back, seats_open_to
from review.labels.stakes import given_by
from review.queue.queries import reviewer_domains

# A rater must not be able to tell when the next check comes.
draws: random.Random = random.SystemRandom()


class Standing(NamedTuple):
    rater: User
    status: str  # qualifying, qualified or failing
    answered: int
    recent: Rate


def usable_reviews(workspace: Workspace) -> QuerySet[Review]:
    """Settled cases that can serve as checks. An example in the criteria table shows its answer, so it can't."""
    is_example = Exists(CaseExample.stored.filter(case=OuterRef("case")))
    return workspace.reviews.settled().filter(~is_example, case__sealed=False)


def pool(workspace: Workspace) -> QuerySet[Review]:
    return usable_reviews(workspace).filter(case__in=KnownAnswer.objects.filter(workspace=workspace).values("case"))


def unseen_by(rater: User, workspace: Workspace, domains: list[str]) -> QuerySet[Review]:
    """The part of the pool that can still check this rater."""
    seen = (
        Q(Exists(Rating.objects.filter(given_by(rater), review__case=OuterRef("case"))))
        | Q(Exists(Recusal.objects.filter(case=OuterRef("case"), user=rater)))
        | Q(Exists(RaterCheck.objects.filter(rater=rater, review__case=OuterRef("case"))))
    )
    return pool(workspace).exclude(seen).filter(Q(case__domain__in=domains) if domains else Q())


@transaction.atomic
def add_known_answers(*, actor: Actor, workspace: Workspace, cases: Iterable[str] = (), sample: int = 0) -> int:
    """Add the cases with these ids, and a random `sample` of those whose raters were unanimous. Returns how many."""
    require(actor, Ability.MANAGE, workspace)
    usable, named = usable_reviews(workspace), set(cases)
    found = dict(usable.filter(case__external_id__in=named).values_list("case__external_id", "case_id"))
    if missing := sorted(named - found.keys()):
        raise Refused(
            f"{', '.join(missing[:5])}: a known answer must be a readable case that people have resolved, "
            "and neither sealed nor an example in the criteria.",
            field="cases",
        )
    present = KnownAnswer.objects.filter(workspace=workspace).values_list("case", flat=True)
    unanimous = (
        usable.filter(resolution__kind="consensus").exclude(case__in=present).exclude(case__external_id__in=named)
    )
    drawn = draw(unanimous.values_list("case_id", flat=True), sample)
    if not (found or drawn):
        raise Refused("No case to add: name some, or wait until raters have resolved more.", field="cases")
    added = {*found.values(), *drawn} - set(present)
    KnownAnswer.objects.bulk_create(
        [KnownAnswer(workspace=workspace, case_id=case_id) for case_id in added], ignore_conflicts=True
    )
    record(actor, "known_answers.added", workspace, case_ids=to_ranges(added))
    return len(added)


@transaction.atomic
def remove_known_answer(*, actor: Actor, workspace: Workspace, known_id: int) -> None:
    require(actor, Ability.MANAGE, workspace)
    known = KnownAnswer.objects.filter(workspace=workspace, pk=known_id).first()
    if known is None:
        raise NotFound("There is no such known answer.")
    record(actor, "known_answers.removed", workspace, case_ids=to_ranges([known.case_id]))
    known.delete()
    _withdraw_stale(workspace)


def answered_checks(workspace: Workspace) -> QuerySet[RaterCheck]:
    """Without those whose known answer people have since found to be wrong."""
    settled = workspace.reviews.settled().filter(case=OuterRef("review__case"))
    corrected = Exists(settled.exclude(resolution__verdict=OuterRef("expected")))
    return RaterCheck.objects.filter(~corrected, workspace=workspace, review__state=Review.State.RESOLVED)


def standings(workspace: Workspace) -> list[Standing]:
    """Calling a case unratable counts as wrong."""
    policy, results = current(workspace, CheckPolicy), defaultdict(list)
    answers = answered_checks(workspace).order_by("-review__closed_at", "-id")
    for rater_id, expected, given in answers.values_list("rater_id", "expected", "review__resolution__verdict"):
        results[rater_id].append(given == expected)
    rows = []
    for rater in people_who_can(Ability.RATE, workspace):
        recent = results[rater.pk][: policy.recent_checks]
        if len(results[rater.pk]) < policy.qualifying_checks:
            status = "qualifying"
        else:
            status = "qualified" if sum(recent) / len(recent) >= policy.min_accuracy else "failing"
        rows.append(Standing(rater, status, len(results[rater.pk]), rate(sum(recent), len(recent))))
    return rows


def mix_in_checks(workspace: Workspace) -> int:
    """Reserve the checks that are due, and report or hold back failing raters. Returns how many checks were opened."""
    _withdraw_stale(workspace)
    policy, domains, opened = current(workspace, CheckPolicy), reviewer_domains(workspace), 0
    everyone = standings(workspace)
    _hold_back(workspace, {each.rater.pk for each in everyone if policy.hold_failing and each.status == "failing"})
    for standing in everyone:
        opened += _open_due(workspace, standing, policy, domains.get(standing.rater.pk, []))
        if standing.status == "failing":
            recent = standing.recent
            text = f"{standing.rater.username} got {recent.count} of {recent.n} recent known-answer cases right."
            key = f"{standing.rater.pk} {standing.answered // policy.recent_checks}"
            notify(workspace, to=Ability.MANAGE, kind="rater_failing", key=key, text=text, path="agreement/checks/")
    return opened


@transaction.atomic
def _hold_back(workspace: Workspace, failing: set[int]) -> None:
    holds = RaterHold.objects.filter(workspace=workspace)
    held = set(holds.values_list("user_id", flat=True))
    for pk in failing - held:
        holds.get_or_create(workspace=workspace, user_id=pk)
        record(SYSTEM, "rater.held_back", workspace, rater=pk)
    for pk in held - failing:
        holds.filter(user_id=pk).delete()
        record(SYSTEM, "rater.readmitted", workspace, rater=pk)


@transaction.atomic
def _open_due(workspace: Workspace, standing: Standing, policy: CheckPolicy, domains: list[str]) -> int:
    rater = standing.rater
    own = RaterCheck.objects.filter(workspace=workspace, rater=rater)
    ratings = Rating.objects.filter(rater=rater, review__workspace=workspace, amends=None, is_adjudication=False)
    real = ratings.real().count()
    held = is_held_back(workspace, rater)
    due = policy.qualifying_checks - (0 if held else standing.answered)
    if due <= 0:
        due = bool(policy.check_rate and real >= (own.aggregate(after=Max("next_after"))["after"] or 0))
    due -= own.filter(review__state=Review.State.OPEN).count()
    # A lone case in an empty queue would announce itself.
    other_work = seats_open_to(workspace, rater, timezone.now()).exclude(review__kind="check")
    if due <= 0 or not (held or other_work.exists()):
        return 0

    unseen = unseen_by(rater, workspace, domains).select_related("case", "resolution")
    sources = list(unseen.filter(pk__in=draw(unseen.values_list("pk", flat=True), due)))
    if not sources:
        return 0
    lock_cases(source.case_id for source in sources)
    deadlines = current(workspace, DeadlinePolicy)
    wanted = []
    for case in (source.case for source in sources):
        terms = terms_for(deadlines, impact=case.impact, domain=case.domain, reasons=(), raters=1)._replace(raters=1)
        wanted.append(NewReview(case.pk, case.domain, Review.Kind.CHECK, terms, reserved_for=rater.pk))
    reviews = open_reviews(workspace, wanted)
    next_after = real + _gap(policy.check_rate)
    RaterCheck.objects.bulk_create(
        RaterCheck(
            workspace=workspace,
            review_id=reviews[source.case_id],
            rater=rater,
            expected=source.resolution.verdict,  # type: ignore[union-attr, misc]
            next_after=next_after,
        )
        for source in sources
    )
    record(SYSTEM, "checks.opened", workspace, rater=rater.pk, review_ids=to_ranges(reviews.values()))
    return len(sources)


def _gap(check_rate: float) -> int:
    """Geometric, so that the ratings since the last check say nothing about the next."""
    return 1 + int(min(math.log1p(-draws.random()) / math.log1p(-check_rate), 1e6)) if check_rate else 0


@transaction.atomic
def _withdraw_stale(workspace: Workspace) -> None:
    """Cancel checks that were skipped, whose rater has left, or whose case has left the pool."""
    takeable = Seat.objects.filter(review=OuterRef("pk"), reserved_for__in=people_who_can(Ability.RATE, workspace))
    takeable = takeable.exclude(barred__contains=Func(F("reserved_for"), template="ARRAY[%(expressions)s]"))
    unanswered = Review.objects.filter(workspace=workspace, kind=Review.Kind.CHECK, state=Review.State.OPEN)
    stale = unanswered.exclude(Exists(takeable) & Q(case__in=pool(workspace).values("case")))
    if cases := dict(stale.values_list("id", "case_id")):
        lock_cases(cases.values())
        cancel_reviews(list(cases))
        record(SYSTEM, "checks.withdrawn", workspace, review_ids=to_ranges(cases))
