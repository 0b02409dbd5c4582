"""What a file really is, whatever it claims, and whether it is within the limits."""

import hashlib
import io
import re
import warnings
from collections.abc import Callable
from typing import NamedTuple

from review.cases.media.camera import UPRIGHT, without_camera_data
from review.cases.media.pdf import Unreadable, read_pdf
from review.cases.media.references import Kept

MAX_BYTES = 30 * 2**20
MAX_PIXELS, MAX_SIDE = 50_000_000, 32_000
_BEGINNINGS = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "application/pdf": rb"(?:\xef\xbb\xbf)?\s{0,100}%PDF-",
    "audio/wav": rb"RIFF....WAVE",
    "audio/mpeg": rb"ID3|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]",
    "audio/ogg": rb"OggS",
    "audio/flac": rb"fLaC",
    "audio/mp4": rb"....ftypM4A ",
    "audio/webm": rb"\x1a\x45\xdf\xa3",
}
UNKNOWN = "application/octet-stream"
# TIFF and cameras' raw files; HEIC, AVIF and films; JPEG XL.
_FROM_A_CAMERA = re.compile(rb"II[*+]\0|MM\0[*+]|....ftyp|....JXL ", re.DOTALL)
_CAMERA_DATA = re.compile(rb"Exif\0|eXIf|EXIF|xmpmeta|Raw profile|exif:")
_ORIENTATION = 0x112


class Arrived(NamedTuple):
    """A file on its way into the store."""

    kept: Kept
    content: bytes


def media_type_of(content: bytes) -> str:
    return next((name for name, start in _BEGINNINGS.items() if re.match(start, content, re.DOTALL)), UNKNOWN)


def read_file(content: bytes, mark: str, known: Callable[[str], Kept | None] = lambda digest: None) -> Arrived:
    """`known` finds a PDF that has been read before, by its digest."""
    media_type = media_type_of(content)
    kind = {"application/pdf": "pdf", UNKNOWN: "file"}.get(media_type, media_type.partition("/")[0])
    kept = Kept("", mark, kind, media_type, 0)
    try:
        if kind == "image":
            kept, content = _image(kept, content)
        elif kind == "pdf":
            content = without_camera_data(content, media_type)
        elif kind == "file":
            raise Unreadable("is no PNG, JPEG, GIF or WebP image, PDF or sound")
        if len(content) > MAX_BYTES:
            raise Unreadable(f"is larger than the limit of {MAX_BYTES // 2**20} MB")
        if kind == "pdf":
            kept = known(hashlib.sha256(content).hexdigest()) or kept._replace(**read_pdf(content))
    except Unreadable as problem:
        from_a_camera = _FROM_A_CAMERA.match(content) or (kind == "image" and _CAMERA_DATA.search(content))
        kept = kept._replace(problem=str(problem), may_leave=not from_a_camera)
    return Arrived(kept._replace(digest=hashlib.sha256(content).hexdigest(), size=len(content)), content)


def _image(kept: Kept, content: bytes) -> Arrived:
    """Only its header and its checksums are read. The server never decodes an image's pixels."""
    from PIL import Image

    too_large = Unreadable(f"has more than the limit of {MAX_PIXELS:,} pixels, or {MAX_SIDE:,} on a side")
    formats = [kept.media_type.partition("/")[2].upper()]
    try:
        bare = without_camera_data(content, kept.media_type)  # First, since it soon gives up on an endless file.
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(content), formats=formats) as image:
            width, height = image.size
            (exif := Image.Exif()).load(image.info.get("exif", b""))
            orientation = int(exif[_ORIENTATION]) if exif.get(_ORIENTATION) in range(1, 9) else UPRIGHT
            image.verify()
        content = bare if orientation == UPRIGHT else without_camera_data(content, kept.media_type, orientation)
    except Image.DecompressionBombError:
        raise too_large from None
    except Exception:  # Pillow's readers raise errors of many kinds.
        raise Unreadable("is a damaged image, or one that is cut short") from None
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise too_large
    if orientation in (5, 6, 7, 8):  # On its side.
        width, height = height, width
    return Arrived(kept._replace(width=width, height=height), content)
