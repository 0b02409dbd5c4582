import pytest

from judgegov.base.access.roles import OPERATOR
from judgegov.base.errors import Refused
from judgegov.base.jobs.actions import cancel_job, start_job
from judgegov.base.jobs.tasks import MOST_CRASHES, Work, take_turn, wake_ready_jobs
from tests import builders as b

pytestmark = pytest.mark.django_db


class Counting(Work):
    """A whole kind of job. `at_step` lets a test interfere."""

    steps, at_step = [], {}

    def run(self):
        for step in range(self.job.done, self.job.total):
            self.at_step.pop(step, lambda job: None)(self.job)
            self.steps.append((self.job.title, step))
            self.checkpoint(done=step + 1)


@pytest.fixture
def ws(settings):
    settings.JOB_KINDS = {"counting": f"{__name__}.Counting"}
    Counting.steps, Counting.at_step = [], {}
    return b.workspace()


def counting(ws, title="count", **fields):
    return start_job(OPERATOR, ws, "counting", title, **{"total": 4} | fields)


def asked(job, step=""):
    client, path = b.api(b.member(job.workspace, "admin")), f"/api/v1/workspaces/{job.workspace.slug}/jobs/{job.pk}/"
    return client.post(f"{path}{step}/") if step else client.get(path)


def shown(job):
    found = asked(job).json()
    return found["state"], found["done"], found["error"]


def raising(error):
    def interfere(job):
        raise error

    return interfere


def test_a_cancelled_job_keeps_its_progress_and_resumes_with_the_rest(ws):
    job = counting(ws)
    assert shown(job) == ("queued", 0, "")
    Counting.at_step[2] = lambda job: cancel_job(actor=OPERATOR, job=job)
    take_turn(job.pk)
    take_turn(job.pk)
    assert (shown(job), asked(job, "cancel").status_code) == (("cancelled", 2, ""), 409)
    assert asked(job, "resume").json()["can_cancel"]
    take_turn(job.pk)
    assert (shown(job), asked(job, "resume").status_code) == (("finished", 4, ""), 409)
    assert Counting.steps.count(("count", 0)) == 1


def test_a_refusal_stops_a_job_and_its_page_says_why(ws):
    job = counting(ws)
    Counting.at_step[1] = raising(Refused("The server is away."))
    take_turn(job.pk)
    assert shown(job) == ("stopped", 1, "The server is away.")
    page = b.browser(b.member(ws, "admin")).get(f"/w/{ws.slug}/jobs/{job.pk}/").text
    assert "The server is away." in page
    assert 'name="resume"' in page


def test_a_job_that_keeps_crashing_is_stopped(ws):
    job = counting(ws)
    for _ in range(MOST_CRASHES):
        Counting.at_step[0] = raising(ValueError())
        with pytest.raises(ValueError):  # noqa: PT011
            take_turn(job.pk)
    take_turn(job.pk)
    assert (shown(job)[0], Counting.steps) == ("stopped", [])


def test_short_turns_are_no_crashes_and_a_second_worker_stays_out(ws):
    job = counting(ws, total=6)
    Counting.at_step[1] = lambda job: take_turn(job.pk)
    for turn in range(1, 7):
        take_turn(job.pk, seconds=0)
        assert (shown(job), len(Counting.steps)) == (("running", turn, ""), turn)


def test_a_parent_waits_for_its_children_and_shows_and_steers_them(ws, settings, django_capture_on_commit_callbacks):
    parent = counting(ws, "parent", total=0)
    child = counting(ws, "child", parent=parent)
    Counting.at_step[3] = raising(Refused("No more."))
    take_turn(parent.pk)
    take_turn(child.pk)
    assert shown(parent) == ("stopped", 3, "No more.")
    asked(parent, "cancel")
    assert shown(child)[0] == "cancelled"
    asked(parent, "resume")
    settings.JOBS_WAKE = "inline"
    with django_capture_on_commit_callbacks(execute=True):
        wake_ready_jobs()
    assert shown(parent) == ("finished", 4, "")
    listed = b.api(b.member(ws, "auditor")).get(f"/api/v1/workspaces/{ws.slug}/jobs/").json()["results"]
    assert [each["title"] for each in listed] == ["child", "parent"]
