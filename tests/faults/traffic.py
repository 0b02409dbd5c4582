"""A pipeline, three reviewers and a called judge, all at work while processes are killed under them."""

import json
import threading
from collections import Counter
from contextlib import contextmanager

import httpx

from tests.processes import wait_for
from tests.vendor import Vendor

MOST_BATCHES = 1000
SET_UP = """
    import json, types
    from tests import judging
    ws = b.workspace(slug="qa", judge="")
    judging.called_judge(ws, types.SimpleNamespace(url={url!r}), mode="live")
    people = [b.member(ws, role) for role in ("pipeline", "reviewer", "reviewer", "reviewer")]
    print(json.dumps({{each.user.username: b.create_token(actor=each, user=each.user, name="t") for each in people}}))
"""
DECISIONS = """
    SELECT c.external_id, d.outcome, d.resolution_id IS NOT NULL
    FROM decisions_decision d JOIN cases_case c ON c.id = d.case_id
"""


def truth(text):
    return "fail" if "wrong" in text else "pass"


def needs_people(case_id):
    return "high" in case_id


@contextmanager
def prepared(site):
    with Vendor(lambda shown: truth(shown.input), delay=0.2) as vendor:
        yield Traffic(site, vendor, json.loads(site.python(SET_UP.format(url=vendor.url))))


class Traffic:
    """Clients do what real ones should: after no answer or a server error, they send the same request again."""

    def __init__(self, site, vendor, tokens):
        self.site, self.vendor, self.tokens = site, vendor, tokens
        self.cases, self.ratings, self.surprises = [], [], []
        self.enough, self.ended = threading.Event(), threading.Event()

    @contextmanager
    def flowing(self, url, reviewers_at=None):
        pipeline, *reviewers = self.tokens
        threads = [
            threading.Thread(target=self._as, args=(url, pipeline, self._send)),
            *(threading.Thread(target=self._as, args=(reviewers_at or url, name, self._rate)) for name in reviewers),
        ]
        self.sender = threads[0]
        for thread in threads:
            thread.start()
        try:
            self.wait_for_new_decisions()
            yield
        finally:
            self.enough.set()
            self.ended.set()
            for thread in threads:
                thread.join()

    @contextmanager
    def caught_midway(self):
        """Hold imports, ratings and the judge's results inside their transactions, each before its audit event."""
        wait_for(lambda: self.vendor.in_flight, what="a judge call")
        with self.site.connect() as holder:
            holder.execute("BEGIN")
            holder.execute("LOCK TABLE audit_event IN SHARE MODE")
            waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
            wait_for(lambda: holder.execute(waiting).fetchone()[0] >= 2, what="writers to queue up")
            yield
            holder.close()

    def wait_for_new_decisions(self):
        """Cases sent from now on get decided, by the judge and by people."""
        before = len(self.cases)
        wait_for(lambda: len(self.cases) > before or self.surprises, what="an import")
        later = set(self.cases[before:])
        wait_for(lambda: later <= {case for case, *_ in self.site.sql(DECISIONS)} or self.surprises, what="decisions")
        assert not self.surprises

    def check_nothing_was_lost_or_doubled(self):
        self.enough.set()
        self.sender.join()
        escalated = [case for case in self.cases if needs_people(case)]
        wait_for(lambda: len(self.ratings) >= 2 * len(escalated), what="the last ratings")
        wait_for(lambda: len(self.site.sql(DECISIONS)) >= len(self.cases), what="the last decisions")
        assert not self.surprises
        assert sorted(self.site.sql("SELECT external_id FROM cases_case")) == sorted((case,) for case in self.cases)
        assert sorted(self.site.sql("SELECT id, rater_name FROM labeling_rating")) == sorted(self.ratings)
        assert len(self.ratings) == 2 * len(escalated)
        judged = Counter(self.site.sql("SELECT case_id FROM judges_judgment"))
        assert (len(judged), set(judged.values())) == (len(self.cases), {1})
        assert sorted(self.site.sql(DECISIONS)) == sorted(
            (case, truth(case), needs_people(case)) for case in self.cases
        )
        self.site.run("audit", "verify")

    def _as(self, url, name, work):
        headers = {"Authorization": f"Bearer {self.tokens[name]}"}
        with httpx.Client(base_url=f"{url}/api/v1/workspaces/qa/", headers=headers, timeout=30) as client:
            work(client, name)

    def _post(self, client, route, body=None):
        while not self.ended.is_set():
            try:
                response = client.post(route, json=body)
                if response.is_success:
                    return response
                if response.is_client_error:
                    self.surprises.append((route, response.text))
                    return None
            except httpx.TransportError:
                pass
            self.ended.wait(0.2)
        return None

    def _send(self, client, name):
        for batch in range(MOST_BATCHES):
            kinds = [("right", "low"), ("wrong", "low"), ("wrong" if batch % 2 else "right", "high")]
            ids = {f"{batch}-{quality}-{impact}": impact for quality, impact in kinds}
            records = [{"id": id, "input": id, "answer": "An answer.", "impact": impact} for id, impact in ids.items()]
            if self._post(client, "cases/", records):
                self.cases += ids
            if self.enough.wait(0.6):
                return

    def _rate(self, client, name):
        while claimed := self._post(client, "assignments/"):
            if claimed.status_code == 204:
                self.ended.wait(0.5)
                continue
            seat = claimed.json()
            verdict = truth(seat["case"]["input"])
            answer = {"verdict": verdict, "criteria": ["grounding"]}
            if accepted := self._post(client, f"assignments/{seat['id']}/rating/", answer):
                self.ratings.append((accepted.json()["id"], name))
