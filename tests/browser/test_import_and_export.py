import json

import pytest
from playwright.sync_api import expect

from judgegov.base.jobs.tasks import take_turn
from review.imports.models import Upload
from tests import builders as b

pytestmark = pytest.mark.browser


def test_an_admin_maps_a_spreadsheet_watches_it_import_and_exports_it(page, sign_in, assert_accessible):
    ws = b.workspace()
    sign_in(b.member(ws, "admin").user)
    table = "Ask;Bot said;Grade\nWhere is the café?;<b>In Oslo</b>;yes\nWhen?;At nine;no\n".encode("cp1252")
    page.goto(f"/w/{ws.slug}/import/")
    page.get_by_label("Drop files here").set_input_files(
        {"name": "review.csv", "mimeType": "text/csv", "buffer": table}
    )
    page.get_by_role("button", name="Upload and preview").click()

    expect(page.get_by_text("Is not UTF-8 text")).to_be_visible()
    page.get_by_label("Encoding").select_option("cp1252")
    page.get_by_role("button", name="Update the preview").click()
    for column, field in {"Ask": "input", "Bot said": "answer", "Grade": "verdict"}.items():
        page.get_by_label(f"Field for {column}").select_option(field)
    page.get_by_role("button", name="Import", exact=True).click()

    expect(page.get_by_text("Which judge gave these verdicts?")).to_be_visible()
    page.locator("#id_judge").fill("live")
    page.get_by_role("checkbox", name="Export").check()
    page.get_by_role("button", name="Update the preview").click()
    expect(page.get_by_role("cell", name="<b>In Oslo</b>")).to_have_count(2)
    assert_accessible()
    page.get_by_role("button", name="Import", exact=True).click()

    expect(page.get_by_text("Waiting for a worker")).to_be_visible()
    take_turn(Upload.objects.get().job_id)
    expect(page.get_by_text("2 new cases stored")).to_be_visible(timeout=20_000)

    page.goto(f"/w/{ws.slug}/export/")
    with page.expect_download() as download:
        page.get_by_role("form", name="Download Cases").get_by_role("button", name="JSON Lines").click()
    cases = [json.loads(line) for line in download.value.path().read_bytes().splitlines()]
    assert [(case["input"], case["decision"]["outcome"]) for case in cases] == [
        ("Where is the café?", "pass"),
        ("When?", "fail"),
    ]
