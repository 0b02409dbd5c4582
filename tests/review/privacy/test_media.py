import base64
import json

import pytest

from review.cases.queries import find_case
from review.privacy.clearing import scan_next
from tests import builders as b
from tests.review.imports.commands import exported, run_export

pytestmark = pytest.mark.django_db

PICTURE = b"\xff\xff\xff a picture of a passport"
ENCODED = base64.b64encode(PICTURE).decode()
URL = f"data:image/png;base64,{ENCODED}"


def asking(part):
    return [{"role": "user", "content": [{"type": "text", "text": "What is this?"}, part]}]


def with_image(name):
    return b.record(name, input=asking({"type": "image_url", "image_url": {"url": URL}}))


@pytest.mark.parametrize(
    "fields",
    [
        {"input": with_image("c")["input"]},
        {"input": asking({"type": "input_audio", "input_audio": {"data": ENCODED, "format": "wav"}})},
        {"reference": asking({"type": "file", "file": {"file_data": URL, "filename": "scan.png"}})},
        {"answer": f"Here it is: ![]({URL})"},
        {"context": json.dumps({"screenshot": URL}).replace("/", "\\/")},
        {"metadata": {"attachment": URL}},
    ],
)
def test_an_image_or_file_leaves_only_once_an_admin_has_cleared_it(fields):
    ws = b.workspace()
    admin = b.member(ws, "admin")
    b.send(ws, [b.record("c", **fields)], rights=["export"])
    api, browser, page = b.api(admin), b.browser(admin), f"/w/{ws}/privacy/cases/{find_case(ws, 'c').pk}/"
    scan_next(ws)
    assert (exported(ws), "1 (unread media)" in run_export(ws).stderr) == ([], True)
    assert api.get(f"/api/v1/workspaces/{ws}/findings/").json()["results"] == [{"id": "c", "kinds": ["Image or file"]}]
    assert f"{page}media/1/" in browser.get(page).text
    assert browser.get(f"{page}media/1/").content == PICTURE

    browser.post(page, {"media": "clear"})
    assert len(exported(ws)) == 1
    held = api.post(f"/api/v1/workspaces/{ws}/privacy/c/", {"clear_media": False}, "application/json").json()
    assert ([each["cleared"] for each in held["media"]], exported(ws)) == ([False], [])


def test_one_that_comes_later_is_held_back_too_and_published_ones_are_not():
    ws = b.workspace()
    b.send(ws, [with_image("c")], rights=["export"])
    b.send(ws, [with_image("published")], public="Our site")
    scan_next(ws)
    b.browser(b.member(ws, "admin")).post(f"/w/{ws}/privacy/", {"ids": find_case(ws, "c").pk, "media": ""})
    assert len(exported(ws)) == 2
    b.send(ws, [{"id": "c", "metadata": {"more": f"data:image/png;base64,{'A' * 40}"}}])
    assert [each["id"] for each in exported(ws)] == ["published"]
