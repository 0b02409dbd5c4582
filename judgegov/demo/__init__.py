"""Workspaces with sixty days of simulated history, made through the product's own actions."""

from django.contrib.auth.hashers import PBKDF2PasswordHasher
from django.db import transaction
from django.utils.crypto import salted_hmac

from judgegov.base.access.actions import add_user
from judgegov.base.access.models import Role, Workspace
from judgegov.base.access.roles import OPERATOR
from judgegov.base.db import Lock, lock
from judgegov.demo import comparison, conversations, falling, groundedness, ranking
from judgegov.demo.stage import SIMULATED_RATERS, account_name, simulation


@transaction.atomic
def install() -> list[tuple[str, str]]:
    """Make the demo unless it is there. Returns each account's name and first password."""
    accounts = [(account_name(role), _password(role)) for role in Role]
    lock(Lock.CONFIGURATION)
    if not Workspace.objects.filter(is_demo=True).exists():
        with simulation() as clock:
            for username, password in accounts:
                _add_account(username, password)
            for username in SIMULATED_RATERS:
                add_user(actor=OPERATOR, username=username, password=None)
            comparison.play(clock)
            groundedness.play(clock)
            ranking.play(clock)
            conversations.play(clock)
            falling.play(clock)
    return accounts


def _add_account(username: str, password: str) -> None:
    """Eighty random bits need no slow hash, which would take seconds in all. The first sign-in gives them one."""
    user, hasher = add_user(actor=OPERATOR, username=username, password=None), PBKDF2PasswordHasher()
    user.password = hasher.encode(password, hasher.salt(), iterations=1000)
    user.save(update_fields=["password"])


def _password(role: str) -> str:
    """From the installation's secret key, so that a later start can print it again without having stored it."""
    digits = salted_hmac("judgegov.demo", role, algorithm="sha256").hexdigest()
    return "-".join(digits[at : at + 5] for at in (0, 5, 10, 15))
