import io
import json
import unicodedata
import zipfile

import openpyxl
import pytest

from review.imports.options import BadRecords
from tests import builders as b
from tests import files as f
from tests.review.imports.commands import exported, run_import

pytestmark = pytest.mark.django_db
RED, HANDBOOK = f.image("red"), f.pdf("Returns take 30 days.")
FILES = {"shots/café.png": RED, "hand book.pdf": HANDBOOK}


@pytest.fixture
def imported(tmp_path):
    def run(members):
        with zipfile.ZipFile(path := tmp_path / "cases.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        run_import(ws := b.workspace(), path, "--public", "Made up")
        return exported(ws)

    return run


def table(cell, column="files"):
    return f'id,input,answer,{column}\nc,When?,Soon,"{cell}"\nd,Why?,See figure 2 in the big report.pdf,\n'


def workbook():
    book = openpyxl.Workbook()
    for row in (["id", "input", "answer", "files"], ["c", "When?", "Soon", "café.png\nhand book.pdf"], ["d", "Q", "A"]):
        book.active.append(row)
    book.save(written := io.BytesIO())
    return written.getvalue()


@pytest.mark.parametrize(
    "members",
    [
        {"cases.csv": table("shots/café.png; hand book.pdf"), **FILES},
        {"cases.csv": table("['./shots/café.png', 'hand%20book.pdf']", "context"), **FILES},
        {"cases.csv": table("C:\\work\\Shots\\Café.PNG, hand book.pdf", "Screenshot"), **FILES},
        {"cases.xlsx": workbook(), "~$cases.xlsx": "", **FILES},
        {
            "set/cases.csv": table("shots/café.png|hand book.pdf"),
            "__MACOSX/set/._cases.csv": "",
            **{unicodedata.normalize("NFD", f"set/{name}"): content for name, content in FILES.items()},
        },
    ],
    ids=["plain", "pandas", "windows", "workbook", "macos"],
)
def test_the_files_that_a_row_names_become_its_sources(imported, members):
    named, other = imported(members)
    assert ([each["file"] for each in named["context"]], other.get("context")) == ([f.url(RED), f.url(HANDBOOK)], None)


def test_records_name_files_in_sources_and_messages(imported):
    fields = {"context": [{"id": "h", "file": "hand book.pdf"}], "answer": "shots/café.png"}
    [case] = imported({"cases.jsonl": json.dumps(f.showing("c", "shots/café.png", **fields)), **FILES})
    assert case["context"] == [{"id": "h", "title": "hand book.pdf", "file": f.url(HANDBOOK)}]
    assert (case["input"], case["answer"][0]["content"]) == (f.asking(f.part(RED)), [f.part(RED)])


@pytest.mark.parametrize(
    ("members", "problem"),
    [
        ({"cases.csv": table("gone.png")}, "line 2: files: 'gone.png' is not in the zip"),
        ({"cases.csv": table("my long missing file name.png")}, "is not in the zip"),
        ({"cases.csv": table("other/café.png"), **FILES}, "is not in the zip"),
        ({"cases.csv": table("a.png"), "one/a.png": RED, "two/a.png": RED}, "several files"),
        ({"cases.csv": table("a.png"), "a.png": "<html>"}, "is no PNG"),
        ({"cases.csv": table("a.png"), "b.csv": ""}, "several tables"),
        (FILES, "no table"),
    ],
    ids=range(7),
)
def test_what_is_missing_or_unclear_is_named(imported, members, problem):
    with pytest.raises(BadRecords, match=problem):
        imported(members)
