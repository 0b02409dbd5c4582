import re

import pytest

from calibration.gold.curation import seal
from calibration.gold.models import Dispute
from calibration.gold.queries import find_version, working_half
from calibration.runs.actions import calibrate
from calibration.runs.misses import Misses
from judgegov.base.access.roles import OPERATOR
from judgegov.cli.commands.calibrate import _as_text
from review.cases.models import Case
from review.judges.queries import live_judge
from tests import builders as b
from tests.calibration.gold.scenes import gold, members


def scene(rights=("gold",)):
    """The judge passes every bad answer from the `fax` channel, and is otherwise right."""
    ws = b.workspace()
    records = []
    for n in range(120):
        channel, truth = ("fax", "web", "app")[n % 3], ("fail", "pass")[n % 2]
        said = {"judge": "live", "verdict": "pass" if channel == "fax" else truth, "reason": f"Judge on <c{n}>"}
        label = {"rater": "one", "verdict": truth, "reason": f"Person on c{n}", "criteria": ["safety"]}
        records.append(b.record(f"c{n}", judgments=[said], labels=[label], metadata={"channel": channel, "turns": n}))
    version = gold(ws, records, rights=list(rights))
    return ws, calibrate(actor=OPERATOR, judge=live_judge(ws), version=version)


def test_only_the_working_half_is_explained_and_the_blind_spot_is_named(db):
    ws, calibration = scene()
    owner = b.member(ws, "admin")
    misses = Misses(owner, calibration)
    every_miss = [seen.case for seen in calibration.observations() if not seen.agrees]
    assert misses.wrong == working_half(every_miss) != set(every_miss)
    assert [group.title for group in misses.worse] == ["Metadata.channel: fax"]
    assert "fax" not in misses.worse[0].url
    page, name = b.browser(owner).get(misses.worse[0].url).text, Case.objects.get(pk=min(misses.wrong)).external_id
    assert f"Judge on &lt;{name}&gt;" in page
    assert f"Person on {name}" in page
    assert calibration.summary["always"] == {"pass": 0.5, "fail": 0.5}
    assert calibration.summary["balanced_accuracy"] == pytest.approx(5 / 6)
    assert calibration.summary["kappa"] == pytest.approx(2 / 3)


@pytest.mark.parametrize("exportable", [False, True])
def test_a_program_gets_reasons_and_metadata_only_with_the_export_right(db, exportable):
    ws, calibration = scene(["gold", "export"] if exportable else ["gold"])
    reply = b.api(b.member(ws, "admin")).get(f"/api/v1/workspaces/{ws.slug}/calibrations/{calibration.pk}/misses/")
    assert {miss["withheld"] for miss in reply.json()["misses"]} == {None if exportable else "no_rights"}
    assert [text in reply.text for text in ("Judge on", "Person on", "fax")] == [exportable] * 3


def test_a_miss_goes_to_a_stress_set_or_a_dispute_which_hides_it_from_raters(db):
    ws, calibration = scene()
    owner = b.member(ws, "admin", "reviewer")
    client, page = b.browser(owner), f"/w/{ws.slug}/calibrations/{calibration.pk}/misses/"
    case = Case.objects.get(pk=min(Misses(owner, calibration).wrong))
    held_out = next(s.case for s in calibration.observations() if s.missed and not working_half([s.case]))
    assert "not among these misses" in client.post(f"{page}{held_out}/", {"do": "stress"}).text
    for _ in range(2):
        assert "In “misses”" in client.post(f"{page}{case.pk}/", {"do": "stress"}).text
    assert members(find_version(ws, "misses")) == {case.external_id: "fail"}
    assert f"Person on {case}" in client.get(f"/w/{ws.slug}/criteria/examples/{case.pk}/").text

    assert "Disputed" in client.post(f"{page}{case.pk}/", {"do": "dispute"}).text
    assert Dispute.objects.get().case == case
    assert f"&lt;{case}&gt;" not in client.get(page).text
    assert f"&lt;{case}&gt;" in b.browser(b.member(ws, "auditor")).get(page).text


def test_a_sealed_set_has_no_misses_to_read(db):
    ws, calibration = scene()
    seal(actor=OPERATOR, gold_set=calibration.gold_version.gold_set, attempts=1)
    owner, path = b.member(ws, "admin"), f"{ws.slug}/calibrations/{calibration.pk}/misses/"
    assert b.browser(owner).get(f"/w/{path}").status_code == 403
    assert b.api(owner).get(f"/api/v1/workspaces/{path}").status_code == 403


def test_a_program_narrows_to_a_group_and_keeps_a_miss(db):
    ws, calibration = scene(["gold", "export"])
    client, path = b.api(b.member(ws, "admin")), f"/api/v1/workspaces/{ws.slug}/calibrations/{calibration.pk}/misses/"
    group = client.get(path).json()["groups"][-1]
    assert len(client.get(path, {"group": group["id"]}).json()["misses"]) == group["missed"]["count"]
    miss = client.get(path).json()["misses"][0]["id"]
    assert client.post(path, {"case": miss, "stress_set": "hard"}, content_type="application/json").status_code == 204
    assert members(find_version(ws, "hard")) == {miss: "fail"}
    assert "not among these misses" in client.post(path, {"case": "c1"}, content_type="application/json").text


def test_the_command_prints_the_figures_against_guessing(db):
    text = _as_text(scene()[1])
    assert re.search(r"Kappa +0\.67 .*\n.*Balanced accuracy +83\.3%.*\n.*Always passing agrees +50\.0%", text)
