import re
import shlex
from pathlib import Path

import pytest

from tests.processes import Installation

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.processes
def test_each_command_of_the_tour_works(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    commands = re.findall(r"^\./run (.+)$", (ROOT / "docs/tour.md").read_text(), re.MULTILINE)
    with Installation(tmp_path) as site:
        printed = {command.split()[0]: site.run(*shlex.split(command)).stdout for command in commands}
    assert "decided_by_judge: 0" in printed["status"]
    assert "11/12" in printed["calibrate"]
    assert "insufficient" in printed["calibrate"].lower()
    assert "q12" in printed["export"]


def test_links_in_the_manual_lead_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.+)$", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}

    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []
