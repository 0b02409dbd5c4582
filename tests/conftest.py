import gc
import os
from pathlib import Path
from tempfile import mkdtemp

import pytest
from hypothesis import settings

gc.set_threshold(50_000)  # As the product does: collecting every 700 objects slows all bulk work.

pytest_plugins = ["tests.cores", "tests.database"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # What has been imported stays, so the collector need not look at it again.


def pytest_collection_modifyitems(items):
    """The slowest files first, so that no core is left with a long one at the end."""
    items.sort(key=lambda item: [not item.get_closest_marker(name) for name in ("processes", "browser")])


@pytest.fixture(scope="session")
def _journals(tmp_path_factory):
    """A `tmp_path` for every test would list all the earlier ones."""
    return tmp_path_factory.mktemp("journals")


@pytest.fixture(autouse=True)
def _own_erasure_journal(monkeypatch, _journals):
    monkeypatch.setattr("judgegov.base.journal.PATH", Path(mkdtemp(dir=_journals)) / "erasures.jsonl")


@pytest.fixture(autouse=True)
def hosts(monkeypatch):
    """The IP addresses of names, which a test may add to. No name server is asked."""
    known = {"localhost": ["127.0.0.1"], "127.0.0.1": ["127.0.0.1"], "::1": ["::1"]}
    monkeypatch.setattr("judgegov.base.outbound.resolve", lambda host: known.get(host, []))
    return known


@pytest.fixture(scope="session")
def shared_data():
    """Public data sets with real verdicts and human labels. Their licences keep them out of the repository."""
    folder = Path(os.environ.get("JUDGEGOV_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the public data sets are absent (JUDGEGOV_TEST_DATA)")
    return folder
