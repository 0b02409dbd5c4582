"""The manual's commands work as written. Those of the guides run on the demo, in tests/faults/test_backup.py."""

import re
import shlex

import click

from judgegov import cli
from tests.manual import PAGES, ROOT, commands_in, run


def test_each_command_of_the_tour_works(transactional_db, monkeypatch):
    monkeypatch.chdir(ROOT)
    commands = re.findall(r"^\./run (.+)$", (ROOT / "docs/tour.md").read_text(), re.MULTILINE)
    printed = {command.split()[0]: run(shlex.split(command)) for command in commands}
    assert "decided_by_judge: 0" in printed["status"]
    assert "11/12" in printed["calibrate"]
    assert "insufficient" in printed["calibrate"].lower()
    assert "q12" in printed["export"]


def test_every_example_names_a_command_and_its_required_options():
    examples = [words for page in PAGES for words in commands_in(page)]
    assert len(examples) > 20
    for name, *words in examples:
        command = cli.load(name).command
        if isinstance(command, click.Group):
            command = command.commands[words.pop(0)]
        given, _, _ = command.make_parser(click.Context(command)).parse_args(words)
        assert {each.name for each in command.params if each.required} <= given.keys(), (name, words)


def test_links_in_the_manual_lead_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.+)$", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}

    broken = []
    for page in [*PAGES, ROOT / "CHANGELOG.md", ROOT / "client/README.md"]:
        prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []


def test_the_index_lists_every_page():
    linked = set(re.findall(r"\]\(([\w-]+\.md)", (ROOT / "docs/README.md").read_text()))
    assert {page.name for page in PAGES} - {"README.md"} == linked
