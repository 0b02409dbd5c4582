"""The tests run beside the development tools, which can hide a package that an installation lacks."""

import ast
import sys
import tomllib
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PACKAGES = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
OPTIONAL = {"spacy", "compression"}  # the names extra; the standard library from Python 3.14


def installed_with(lines, extra, seen):
    for needed in map(Requirement, lines):
        if needed.marker and not needed.marker.evaluate({"extra": extra}):
            continue
        for key in {(canonicalize_name(needed.name), its) for its in ("", *needed.extras)} - seen:
            seen.add(key)
            installed_with(metadata.requires(key[0]) or [], key[1], seen)
    return {name for name, _ in seen}


def imported_modules():
    for package in PACKAGES:
        for path in (ROOT / package).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text())):
                if isinstance(node, ast.Import):
                    yield from (alias.name for alias in node.names)
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    yield node.module


def test_an_installation_has_every_module_that_the_product_imports():
    provided = set()
    for name in installed_with(PROJECT["project"]["dependencies"], "", set()):
        for file in metadata.files(name):
            parts = [part.partition(".")[0] for part in file.parts]
            provided.update(".".join(parts[:end]) for end in range(1, len(parts) + 1))
    exempt = {*PACKAGES, *OPTIONAL, *sys.stdlib_module_names}

    assert {module for module in imported_modules() if module.partition(".")[0] not in exempt} - provided == set()
