import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
NAME = re.compile(r"JUDGEGOV_[A-Z_]+")


def test_the_reference_lists_exactly_the_settings_that_are_read():
    sources = [path for package in ("judgegov", "review", "calibration") for path in (ROOT / package).rglob("*.py")]
    read = {name for path in sources for name in NAME.findall(path.read_text())}
    documented = set(NAME.findall((ROOT / "docs/settings.md").read_text().partition("## Tests")[0]))
    assert read == documented
