"""Limit reviewers to the domains that they know."""

import unicodedata
from collections.abc import Sequence

from django.db import transaction

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, people_who_can, require
from judgegov.base.audit.actions import record
from judgegov.base.db import Lock, lock
from judgegov.base.errors import NotFound
from review.labeling.models import DomainLimit, Seat
from review.labeling.seats import release_seats

MAX_DOMAINS = 200


def domain_limits(actor: Actor, workspace: Workspace) -> dict[str, list[str]]:
    """Each reviewer's domains, by username. None listed means all."""
    require(actor, Ability.READ, workspace)
    limits = dict(DomainLimit.objects.filter(workspace=workspace).values_list("user", "domains"))
    return {user.username: limits.get(user.pk, []) for user in people_who_can(Ability.RATE, workspace)}


@transaction.atomic
def limit_domains(*, actor: Actor, workspace: Workspace, username: str, domains: Sequence[str]) -> list[str]:
    """Without domains, lift the limit. Seats held or reserved outside it go back to the queue."""
    require(actor, Ability.MANAGE, workspace)
    user = people_who_can(Ability.RATE, workspace).filter(username=username).first()
    if user is None:
        raise NotFound("There is no such reviewer in this workspace.")
    lock(Lock.CLAIM, user.pk)
    kept = sorted({unicodedata.normalize("NFC", domain.strip()) for domain in domains} - {""})
    DomainLimit.objects.filter(workspace=workspace, user=user).delete()
    if kept:
        DomainLimit.objects.create(workspace=workspace, user=user, domains=kept)
        outside = Seat.objects.filter(workspace=workspace, state=Seat.State.OPEN).exclude(domain__in=kept)
        release_seats(outside.filter(holder=user))
        outside.filter(reserved_for=user).exclude(review__kind="check").update(reserved_for=None)
    record(actor, "reviewer.limited", workspace, user, domains=kept)
    return kept
