from datetime import timedelta

from django.template.defaultfilters import pluralize
from django.utils import timezone

from calibration.gold.admission import admit
from calibration.gold.disputes import settle_disputes
from calibration.gold.models import GoldSet
from calibration.gold.profile import expiring
from judgegov.base.access.roles import SYSTEM, Ability
from judgegov.base.inbox.actions import notify
from judgegov.base.tasks import task
from review.privacy.retention import SOON


@task(every=timedelta(seconds=30))
def settle_finished_disputes() -> None:
    settle_disputes()


# Each admission is a version that judges are compared on, so it should not come too often.
@task(every=timedelta(hours=1), queue="long")
def admit_clean_cases() -> None:
    for gold_set in GoldSet.objects.filter(auto_admit=True, sealed_attempts=None):
        admit(actor=SYSTEM, gold_set=gold_set)


@task(every=timedelta(hours=1))
def warn_of_expiry() -> None:
    """At most once a week for each set."""
    for gold_set in GoldSet.objects.select_related("workspace"):
        version = gold_set.latest
        if version and (count := expiring(version).count()):
            notify(
                gold_set.workspace,
                to=Ability.MANAGE,
                kind="gold_expiring",
                key=f"{gold_set.pk}:{timezone.now():%G-%V}",
                text=f"The gold set “{gold_set}” will lose {count:,} case{pluralize(count)} within {SOON.days} days,"
                " as retention or the gold right ends.",
                path=f"gold/{gold_set.pk}/",
            )
