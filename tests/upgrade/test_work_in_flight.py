"""What the second release had begun in the background goes on after the upgrade."""

import pytest

from tests.calibration.tuning.test_improving import blind_to_refunds
from tests.processes import Installation, wait_for
from tests.upgrade.test_releases import unpack
from tests.vendor import Vendor

pytestmark = pytest.mark.processes

BEGIN = """
import json, types
from django.conf import settings
from django.core.files.base import ContentFile
settings.JOBS_WAKE = "ignore"
from calibration.bias.actions import start_audit
from calibration.gold.queries import find_version
from calibration.runs.actions import request_calibration
from review.calls.batches import start_run, stop_batch
from review.imports import uploads
from tests.calibration.tuning.test_improving import OPERATOR, b, scene, started

ws, judge = scene(types.SimpleNamespace(url="{url}"), cases=40)
version, admin = find_version(ws, "set"), b.member(ws, "admin")
request_calibration(actor=OPERATOR, judge=judge, version=version)
start_audit(actor=OPERATOR, judge=judge, kind="reasons", gold_version=version)
started(judge)
cases = version.cases.values_list("case_id", flat=True)
stop_batch(actor=OPERATOR, batch=start_run(actor=OPERATOR, judge=judge, case_ids=cases, purpose="canary"))
file = ContentFile(json.dumps(dict(id="uploaded", input="Open?", answer="Yes.")).encode(), "cases.jsonl")
upload = uploads.receive(actor=admin, workspace=ws, files=[file])
uploads.start(actor=admin, workspace=ws, upload_id=upload.pk, dry_run=False)
"""


def test_runs_of_every_kind_finish_and_a_cancelled_batch_stays_cancelled(tmp_path):
    with Vendor(blind_to_refunds) as vendor, Installation(tmp_path) as site:
        today, site.manage = site.manage, unpack("07cbb8a", tmp_path / "code", "tests")
        site.run("shell", "--no-imports", "-c", BEGIN.format(url=vendor.url))
        site.manage = today
        unfinished = "SELECT kind, state FROM jobs_job WHERE state <> 'finished'"
        with site.serve():
            wait_for(lambda: site.sql(unfinished) == [("calls", "cancelled")], 90, "the jobs")

        assert site.sql("SELECT count(*), count(calibration_id) FROM runs_calibrationrequest") == [(2, 2)]
        assert site.sql("SELECT report IS NOT NULL FROM bias_biasaudit") == [(True,)]
        assert site.sql("SELECT count(judge_id) FROM tuning_improvement") == [(1,)]
        assert site.sql("SELECT count(*) FROM cases_case WHERE external_id = 'uploaded'") == [(1,)]
        assert site.json("audit", "verify")["intact"]
