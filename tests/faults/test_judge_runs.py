import json

import pytest

from tests import builders as b
from tests.judging import assert_published_figures, unjudged
from tests.processes import Installation, kill, wait_for
from tests.vendor import Replay, Vendor

pytestmark = pytest.mark.processes
SETS = ("llmbar-natural", "llmbar-adversarial")


def test_a_live_run_gives_llmbars_figures_through_errors_hangs_and_one_of_two_workers_killed(tmp_path, shared_data):
    records = {name: b.read_jsonl(shared_data / f"{name}.jsonl") for name in SETS}
    (tmp_path / "sets.json").write_text(json.dumps({name: unjudged(*each) for name, each in records.items()}))
    replay = Replay([record for each in records.values() for record in each], "gpt-4-rules")
    with (
        Vendor(replay, delay=1) as vendor,
        Installation(tmp_path) as site,
        site.serve("--only", "worker", "--only", "beat") as server,
        site.serve("--only", "worker"),
    ):
        vendor.faults = {
            n: fault for every, fault in ((11, 429), (13, 500), (97, "hang")) for n in range(every, 5000, every)
        }
        vendor.retry_after = "0.02"
        site.python(f"""
            import json, types
            from calibration.runs.actions import request_calibration
            from tests.calibration.gold.scenes import gold
            from tests.judging import OPERATOR, called_judge

            ws = b.workspace("pairwise", slug="llmbar")
            limits = {{"concurrency": 32, "timeout_seconds": 2}}
            judge = called_judge(ws, types.SimpleNamespace(url="{vendor.url}"), limits=limits)
            sets = json.load(open({str(tmp_path / "sets.json")!r}))
            for version in [gold(ws, records, name, public="LLMBar") for name, records in sets.items()]:
                request_calibration(actor=OPERATOR, judge=judge, version=version)
        """)

        def judgments():
            return site.sql("""SELECT count(*), count(DISTINCT (case_id, "order")) FROM judges_judgment""")[0]

        # A call for help may reach the worker that sent it, so the run is kept slow until the other has heard one.
        wait_for(lambda: site.sql("SELECT count(*) FROM calls_caller WHERE threads > 0") == [(2,)], what="two callers")
        vendor.delay = 0.02
        wait_for(lambda: len(vendor.requests) > 300, what="the run to get going")
        kill(server.child("worker", "long"))
        assert 0 < judgments()[0] < 838
        wait_for(lambda: site.sql("SELECT count(*) FROM runs_calibration") == [(2,)], 240, "both calibrations")

        assert judgments() == (838, 838)
        asked = len(vendor.requests)
        for name in SETS:
            figures = site.json("calibrate", "--workspace", "llmbar", "--judge", "called", "--gold", name)
            assert_published_figures(figures, shared_data, name, "gpt-4-rules")
        assert len(vendor.requests) == asked > 1000
