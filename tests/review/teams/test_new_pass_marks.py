"""New pass marks make new judges, which must read every score that has come, also while they are being made."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.db import connection

from judgegov.base.access.roles import OPERATOR
from review.judges import storing
from review.judges.models import Judgment
from review.teams.actions import Assignment, assign
from tests import builders as b
from tests.review.teams import scenes as s


@pytest.mark.django_db(transaction=True)
def test_posts_go_on_while_new_pass_marks_read_the_earlier_scores_and_are_read_too(monkeypatch):
    ws, posted, derive_earlier = s.team_workspace(provisional=True), [], storing._derive_earlier
    names = [f"{key}-judge" for key in s.CRITICAL]

    def set_marks(mark):
        assignments = [Assignment(judge=name, passes_from=mark) for name in names]
        return assign(actor=OPERATOR, workspace=ws, assignments=assignments)

    def send(case_id):
        b.send(ws, [b.record(case_id, judgments=[{"judge": name, "score": 0.6} for name in names])])

    def post(case_id):
        with closing(connection):
            send(case_id)

    def with_a_post_meanwhile(judge):
        seen = derive_earlier(judge)
        posted.append(pool.submit(post, f"meanwhile-{len(posted)}").result(timeout=10))
        return seen

    set_marks(0.5)
    send("earlier")
    monkeypatch.setattr(storing, "_derive_earlier", with_a_post_meanwhile)
    with ThreadPoolExecutor(1) as pool:
        stricter = set_marks(0.7)
    for judge in stricter:
        said = Judgment.objects.filter(judge=judge).values_list("case__external_id", "verdict")
        assert sorted(said) == [("earlier", "fail"), ("meanwhile-0", "fail"), ("meanwhile-1", "fail")]
