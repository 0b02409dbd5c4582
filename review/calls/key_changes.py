"""While a key is being changed, some processes still have the old one. They leave the calls to the others.

No process sees another's key. So one whose key is refused steps aside for a while, and goes on doing so for as long as
somebody gets answers. Otherwise the key is bad everywhere, and the calls fail.
"""

from datetime import datetime, timedelta

from django.utils import timezone

from review.calls.failures import BAD_REPLY
from review.calls.models import Call, Caller
from review.judges.models import Judge

# The sweep offers the calls to a worker a dozen times meanwhile.
ASIDE_FOR = timedelta(minutes=1)
# Somebody waits for a command, and there may be no worker at all.
COMMAND_ASIDE_FOR = timedelta(seconds=10)
# A refused key costs nothing, so even a judge with one attempt a call gets these. They end, in case it is the call.
SPARE_ATTEMPTS = 8
_stepped_aside_at: dict[int, datetime] = {}  # By judge, in this process.


def step_aside(judge: Judge) -> None:
    """Store this process's own answers first, or they would be taken for another's."""
    _stepped_aside_at[judge.pk] = timezone.now()


def is_aside(judge: Judge, *, in_a_command: bool) -> bool:
    if (since := _stepped_aside_at.get(judge.pk)) is None:
        return False
    is_alone = in_a_command and not Caller.objects.filter(judge=judge).exists()
    return timezone.now() < since + (COMMAND_ASIDE_FOR if is_alone else ASIDE_FOR)


def may_work_elsewhere(judge: Judge) -> bool:
    answered = Call.objects.filter(judge=judge, cause__in=["", *BAD_REPLY], seconds__isnull=False)
    since = _stepped_aside_at.get(judge.pk)
    return (answered.filter(finished_at__gt=since) if since else answered).exists()
