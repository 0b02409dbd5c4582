"""A PDF's text and pages, under a cap on memory and time."""

import base64
import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

MAX_PAGES, MAX_CHARACTERS = 500, 2_000_000
MEMORY, SECONDS = 2**30, 20
_PROGRAM = Path(__file__).with_name("pdf_program.py")


class Unreadable(Exception):
    """Its message follows "The file"."""


def read_pdf(content: bytes) -> dict[str, Any]:
    """The fields of `Kept` that describe a PDF."""
    return _run("read", content, most_pages=MAX_PAGES, most_characters=MAX_CHARACTERS)


def draw_pages(content: bytes, numbers: Sequence[int], marked: tuple[int, int] = (0, 0)) -> list[bytes]:
    """As JPEG files. `marked` is a stretch of a page's text to highlight."""
    return list(map(base64.b64decode, _run("draw", content, numbers=numbers, marked=marked)["images"]))


def _run(task: str, content: bytes, **arguments: Any) -> dict[str, Any]:
    command = [sys.executable, "-P", str(_PROGRAM), json.dumps([task, MEMORY, arguments])]
    try:
        finished = subprocess.run(command, input=content, capture_output=True, timeout=SECONDS, check=True)
    except subprocess.TimeoutExpired:
        raise Unreadable(f"takes more than the limit of {SECONDS} seconds to read") from None
    except subprocess.CalledProcessError:
        raise Unreadable(f"is damaged, or takes more than the limit of {MEMORY // 2**20:,} MB to read") from None
    if problem := (result := json.loads(finished.stdout)).get("problem"):
        raise Unreadable(problem)
    return result
