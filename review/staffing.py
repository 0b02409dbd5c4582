"""Changes to people that also free the seats they hold."""

from collections.abc import Collection

from django.db import transaction
from django.db.models import QuerySet

from judgegov.base.access.accounts import set_active
from judgegov.base.access.actions import set_roles
from judgegov.base.access.models import Role, User, Workspace
from judgegov.base.access.roles import Actor
from review.labeling.models import Seat
from review.labeling.seats import release_seats


@transaction.atomic
def change_roles(*, actor: Actor, workspace: Workspace, user: User, roles: Collection[str]) -> None:
    set_roles(actor=actor, workspace=workspace, user=user, roles=roles)
    if Role.REVIEWER not in roles:
        _free(Seat.objects.filter(workspace=workspace), user)


@transaction.atomic
def change_active(*, actor: Actor, user: User, active: bool) -> None:
    set_active(actor=actor, user=user, active=active)
    if not active:
        _free(Seat.objects.all(), user)


def _free(seats: QuerySet[Seat], user: User) -> None:
    release_seats(seats.filter(holder=user))
    reserved = seats.filter(reserved_for=user, state=Seat.State.OPEN)
    reserved.exclude(review__kind="check").update(reserved_for=None)
