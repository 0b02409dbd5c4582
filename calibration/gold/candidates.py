"""The cases that wait to enter a gold set, and the result of each check on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Exists, Min, OuterRef, Q, QuerySet
from django.utils import timezone

from calibration.gold import versions
from calibration.gold.models import GoldCase, GoldSet, GoldVersion, Nomination
from judgegov.base.db import any_of
from review.cases.models import Case, Purpose, readable
from review.labels.models import UNFINISHED, Resolution, Review
from review.privacy.release import Release, release
from review.routing.models import Routing


@dataclass(frozen=True)
class Candidate:
    case: Case
    resolution: Resolution | None
    release: Release
    refusal: str


def sample_for(gold_set: GoldSet) -> versions.SampleFacts:
    """Thin all traffic to its lowest probability. A set is never thinned again: it stops where the rate fell."""
    routed = Routing.objects.traffic().filter(readable(timezone.now(), "case__"), workspace=gold_set.workspace_id)
    lowest = routed.aggregate(lowest=Min("audit_probability"))["lowest"] or 0.0
    settled = (gold_set.pk and gold_set.latest and gold_set.latest.probability) or 0.0
    if lowest >= settled:
        return versions.SampleFacts(lowest)
    return versions.SampleFacts(
        settled, routed.filter(audit_probability__lt=settled).aggregate(first=Min("case"))["first"]
    )


def in_sample(sample: versions.SampleFacts) -> Q:
    drawn = Q(routing__draw__lt=sample.probability, routing__audit_probability__gte=sample.probability)
    return drawn if sample.until is None else drawn & Q(pk__lt=sample.until)


def reviewed(gold_set: GoldSet) -> QuerySet[Case]:
    """Cases not in the set that people have finished rating, unless they are being looked at again."""
    reviews = Review.objects.filter(workspace=gold_set.workspace_id)
    in_doubt = reviews.filter(kind__in=[Review.Kind.RECALL, Review.Kind.DISPUTE], state__in=UNFINISHED)
    return Case.objects.filter(
        Q(origin=Case.Origin.TRAFFIC) | _nominated(gold_set),
        ~Exists(GoldCase.objects.filter(gold_set=gold_set.pk, case=OuterRef("pk"))),
        sealed=False,
        pk__in=reviews.fully_rated().exclude(case__in=in_doubt.values("case")).values("case"),
    )


def waiting(gold_set: GoldSet, sample: versions.SampleFacts | None = None) -> QuerySet[Case]:
    """A representative set takes only what was drawn at random, or imported for it."""
    if not gold_set.is_representative:
        return reviewed(gold_set)
    return reviewed(gold_set).filter(in_sample(sample or sample_for(gold_set)) | _nominated(gold_set))


def inbox(gold_set: GoldSet, sample: versions.SampleFacts | None = None) -> QuerySet[Case]:
    """What waits, without erased cases: nothing can be done about those, and they would pile up."""
    return waiting(gold_set, sample).filter(erased_at=None)


def _nominated(gold_set: GoldSet) -> Q:
    return Q(Exists(Nomination.objects.filter(gold_set=gold_set.pk, case=OuterRef("pk"))))


def unrated_in_sample(gold_set: GoldSet, sample: versions.SampleFacts) -> int:
    """Drawn cases that people have yet to rate. Until they have, the set leans towards what the queue puts first."""
    reviews = Review.objects.filter(case=OuterRef("pk")).real()
    cases = Case.objects.filter(in_sample(sample), workspace=gold_set.workspace_id)
    return cases.filter(Exists(reviews.filter(state="open")), ~Exists(reviews.filter(state="resolved"))).count()


def unrated_when_admitted(version: GoldVersion) -> int:
    """The drawn cases that a version lacks for want of a rating."""
    admissions = version.gold_set.versions.filter(cause=GoldVersion.Cause.ADMISSION, number__lte=version.number)
    last = admissions.exclude(probability=None).order_by("number").last()
    if last is None or not last.probability:
        return 0
    drawn = Case.objects.filter(
        in_sample(versions.SampleFacts(last.probability)), workspace=version.gold_set.workspace_id
    )
    reviews = Review.objects.filter(case=OuterRef("pk"), opened_at__lte=last.created_at).real()
    return drawn.filter(Exists(reviews), ~Exists(reviews.filter(closed_at__lte=last.created_at))).count()


def check(gold_set: GoldSet, case_ids: Sequence[int]) -> list[Candidate]:
    standing = Review.objects.standing().filter(any_of("case_id", case_ids), resolution__isnull=False)
    resolutions = {review.case_id: review.resolution for review in standing.select_related("resolution")}
    cases = Case.objects.filter(any_of("id", case_ids), workspace=gold_set.workspace_id).order_by("id")
    releases = release(gold_set.workspace, case_ids, Purpose.GOLD)
    oldest = timezone.now() - timedelta(days=gold_set.retention_days) if gold_set.retention_days else None
    candidates = []
    for case in cases:
        resolution, cleared = resolutions.get(case.pk), releases[case.pk]
        too_old = bool(oldest and case.created_at <= oldest and not (case.retention_stated or case.published_id))
        cause = versions.refusal(cleared.cause, resolution.verdict if resolution else None, outlives_period=too_old)
        candidates.append(Candidate(case, resolution, cleared, cause))
    return candidates
