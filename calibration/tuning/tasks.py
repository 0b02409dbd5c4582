from datetime import timedelta

from calibration.tuning.improving import advance
from calibration.tuning.models import Improvement
from judgegov.base.tasks import task, wake

# Then the search gives its thread back. The next turn replays the stored answers, and goes on from there.
TURN_SECONDS = 120


@task(queue="long")
def advance_improvement(improvement_id: int) -> None:
    if improvement := Improvement.objects.filter(pk=improvement_id, state=Improvement.State.RUNNING).first():
        advance(improvement, seconds=TURN_SECONDS)


@task(every=timedelta(seconds=20))
def wake_improvements() -> None:
    for improvement_id in Improvement.objects.filter(state=Improvement.State.RUNNING).values_list("pk", flat=True):
        wake(advance_improvement, improvement_id)
