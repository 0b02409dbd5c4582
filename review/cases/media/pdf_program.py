"""Reads or draws the PDF on standard input. It runs as a process of its own, so a bad file can harm only that."""

import base64
import ctypes
import io
import json
import re
import resource
import sys
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

LONGEST_SIDE = 1600
# A page is more than its text once pictures cover this share of it. Logos stay under it.
PICTURE_SHARE = 0.1
HIGHLIGHT = (255, 226, 110)
_HYPHENS = {0x02: "\xad", 0xFFFE: "\xad"}  # How PDFium marks a word that is broken over two lines.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


def read(document: Any, most_pages: int, most_characters: int) -> dict[str, Any]:
    if len(document) > most_pages:
        return {"problem": f"has more than the limit of {most_pages:,} pages"}
    pages, picture_pages, is_only_text = [], [], not document.count_attachments()
    for number, page in enumerate(document, 1):
        # One character for another, so that a place in this text is the same place on the page.
        text = _UNPRINTABLE.sub(" ", page.get_textpage().get_text_range().translate(_HYPHENS))
        pages.append(text)
        if sum(map(len, pages)) > most_characters:
            return {"problem": f"has more than the limit of {most_characters:,} characters"}
        pictures = [each.get_bounds() for each in page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE])]
        covered = sum((right - left) * (top - bottom) for left, bottom, right, top in pictures)
        is_drawn = not text.strip() and pdfium.FPDFPage_CountObjects(page) > 0
        is_annotated = _is_annotated(page)
        if is_drawn or is_annotated or covered > PICTURE_SHARE * page.get_width() * page.get_height():
            picture_pages.append(number)
        is_only_text = is_only_text and not (pictures or is_drawn or is_annotated)
        page.close()
    about = document.get_metadata_dict()
    properties = "\n".join(filter(None, map(about.get, ("Title", "Author", "Subject", "Keywords"))))
    width, height = document.get_page_size(0)
    scale = LONGEST_SIDE / max(width, height)
    return {
        "pages": pages,
        "picture_pages": picture_pages,
        "is_only_text": is_only_text,
        "properties": _UNPRINTABLE.sub(" ", properties[:10_000]),
        "width": round(width * scale),
        "height": round(height * scale),
    }


def _is_annotated(page: Any) -> bool:
    """Comments and the fields of a form are no part of a page's text."""
    annotations = (pdfium.FPDFPage_GetAnnot(page, at) for at in range(pdfium.FPDFPage_GetAnnotCount(page)))
    return any(pdfium.FPDFAnnot_GetSubtype(each) != pdfium.FPDF_ANNOT_LINK for each in annotations)


def draw(document: Any, numbers: list[int], marked: list[int]) -> dict[str, Any]:
    document.init_forms()
    return {"images": [_drawn(document[number - 1], *marked) for number in numbers]}


def _drawn(page: Any, start: int, end: int) -> str:
    from PIL import ImageChops

    image = page.render(scale=LONGEST_SIDE / max(page.get_size())).to_pil().convert("RGB")
    text = page.get_textpage()
    for at in range(text.count_rects(start, end - start) if start < min(end, text.count_chars()) else 0):
        left, bottom, right, top = text.get_rect(at)
        xs, ys = zip(_on(image, page, left - 1, top + 1), _on(image, page, right + 1, bottom - 1), strict=True)
        box = (min(xs), min(ys), max(xs), max(ys))
        marker = (words := image.crop(box)).copy()
        marker.paste(HIGHLIGHT, (0, 0, *marker.size))
        image.paste(ImageChops.darker(words, marker), box)
    image.save(written := io.BytesIO(), "JPEG", quality=85)
    return base64.b64encode(written.getvalue()).decode()


def _on(image: Any, page: Any, x: float, y: float) -> tuple[int, int]:
    across, down = ctypes.c_int(), ctypes.c_int()
    pdfium.FPDF_PageToDevice(page, 0, 0, *image.size, 0, x, y, across, down)
    return across.value, down.value


def main(task: str, memory: int, arguments: dict[str, Any]) -> dict[str, Any]:
    if sys.platform == "linux":  # macOS refuses a limit on address space.
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        document = pypdfium2.PdfDocument(sys.stdin.buffer.read())
        return read(document, **arguments) if task == "read" else draw(document, **arguments)
    except pypdfium2.PdfiumError as error:
        locked = error.err_code == pdfium.FPDF_ERR_PASSWORD
        return {"problem": "needs a password" if locked else "is a damaged PDF"}


if __name__ == "__main__":
    json.dump(main(*json.loads(sys.argv[1])), sys.stdout)
