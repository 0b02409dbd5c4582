"""Who has had a say on a case, and so may not adjudicate it."""

from django.db.models import Exists, OuterRef, Q

from judgegov.base.access.models import User
from review.labels.models import Rating, Recusal


def given_by(person: User) -> Q:
    """A filter for the person's ratings. Other tools name a rater by username or by address."""
    names = [Q(rater_name__iexact=name) for name in (person.username, person.email) if name]
    return Q(rater=person) | (Q(rater=None) & Q(*names, _connector=Q.OR))


def rated_by(person: User) -> Q:
    """A filter for reviews whose case the person has rated, in any review, here or elsewhere."""
    return Q(Exists(Rating.objects.filter(given_by(person), review__case=OuterRef("case"), is_adjudication=False)))


def ruled_by(person: User) -> Q:
    """A filter for reviews that the person adjudicated. Imported labels can split one again."""
    return Q(Exists(Rating.objects.filter(review=OuterRef("pk"), rater=person, is_adjudication=True)))


def conflicted(person: User) -> Q:
    return Q(Exists(Recusal.objects.filter(case=OuterRef("case"), user=person, kind=Recusal.Kind.CONFLICT)))


def has_a_stake(person: User) -> Q:
    """A filter for reviews that the person may not adjudicate."""
    return rated_by(person) | ruled_by(person) | conflicted(person)
