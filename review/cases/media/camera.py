"""Taking location and camera data out of a file. Pixels are never encoded again, so nothing else changes."""

import re
import struct
import zlib
from collections.abc import Iterator

UPRIGHT = 1
_JPEG_MARKER = re.compile(rb"\xff[^\x00\xff\xd0-\xd7]")
# JFIF, the colour profile and Adobe's colour transform say how to draw the pixels.
_JPEG_DRAWING = {0xE0: b"JFIF\0", 0xE2: b"ICC_PROFILE\0", 0xEE: b"Adobe"}
_PNG_DRAWING = frozenset(
    b"IHDR PLTE IDAT IEND tRNS cHRM gAMA iCCP sBIT sRGB cICP mDCV cLLI bKGD hIST pHYs sPLT tIME acTL fcTL fdAT".split()
)
_PNG_HARMLESS_TEXT = (b"Software\0", b"Creation Time\0", b"date:")
_WEBP_DRAWING = frozenset([b"VP8 ", b"VP8L", b"VP8X", b"ALPH", b"ANIM", b"ANMF", b"ICCP"])
_WEBP_HAS_EXIF, _WEBP_HAS_XMP = 0x08, 0x04
_GIF_XMP = re.compile(rb"\x21\xff\x0bXMP DataXMP[^\x00]*+\x00{0,2}")
_EMBEDDED = re.compile(rb"\xff[\xe1\xed](..)(?=Exif\0\0|http://ns\.adobe\.com/x|Photoshop 3\.0\0)", re.DOTALL)
MOST_PARTS, MOST_PADDING = 100_000, 1_000


def without_camera_data(content: bytes, media_type: str, orientation: int = UPRIGHT) -> bytes:
    """Which way up an image is stays. Raises ValueError for one that is cut short."""
    exif = b"" if orientation == UPRIGHT else b"MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x112, 3, 1, orientation, 0, 0)
    match media_type:
        case "image/jpeg":
            return _joined(_jpeg(content, exif))
        case "image/png":
            return _joined(_png(content, exif))
        case "image/webp":
            chunks = _joined(_webp(content, exif))
            return b"RIFF" + struct.pack("<I", len(chunks) + 4) + b"WEBP" + chunks
        case "image/gif":
            return _GIF_XMP.sub(b"", content)
    return _blanked(content)


def _joined(parts: Iterator[bytes]) -> bytes:
    whole = bytearray()
    for number, part in enumerate(parts):
        if number > MOST_PARTS:
            raise ValueError("too many parts")
        whole += part
    return bytes(whole)


def _jpeg(content: bytes, exif: bytes) -> Iterator[bytes]:
    """It ends at the first image's end: phones append further images and films, each with data of its own."""
    yield content[:2]
    at, padding, has_begun = 2, 0, False
    while marker := _JPEG_MARKER.search(content, at):
        padding += 0 if has_begun else marker.start() - at
        if padding > MOST_PADDING:
            raise ValueError("no header")
        yield content[at : marker.start()]
        kind, at = marker[0][1], marker.end()
        has_begun |= kind == 0xDA
        if kind == 0xD9:
            yield marker[0]
            return
        end = at + int.from_bytes(content[at : at + 2])
        if exif and content.startswith(b"Exif\0\0", at + 2):
            yield b"\xff\xe1" + struct.pack(">H", len(exif) + 8) + b"Exif\0\0" + exif
            exif = b""
        elif kind < 0xE0 or (kind in _JPEG_DRAWING and content.startswith(_JPEG_DRAWING[kind], at + 2)):
            yield content[marker.start() : end]
        at = end
    raise ValueError("cut short")


def _png(content: bytes, exif: bytes) -> Iterator[bytes]:
    yield content[:8]
    at = 8
    while at + 12 <= len(content):
        kind, end = content[at + 4 : at + 8], at + 12 + int.from_bytes(content[at : at + 4])
        if kind == b"eXIf" and exif:
            yield struct.pack(">I", len(exif)) + kind + exif + struct.pack(">I", zlib.crc32(kind + exif))
        else:
            harmless = kind == b"tEXt" and content.startswith(_PNG_HARMLESS_TEXT, at + 8)
            yield content[at:end] if kind in _PNG_DRAWING or harmless else b""
        if kind == b"IEND":
            return
        at = end
    raise ValueError("cut short")


def _webp(content: bytes, exif: bytes) -> Iterator[bytes]:
    at, last = 12, 8 + int.from_bytes(content[4:8], "little")
    if last > len(content):
        raise ValueError("cut short")
    while at + 8 < last:
        kind, size = content[at : at + 4], int.from_bytes(content[at + 4 : at + 8], "little")
        chunk = bytearray(content[at : at + 8 + size + size % 2])
        at += len(chunk)
        if kind == b"VP8X":
            chunk[8] &= ~(_WEBP_HAS_XMP | (0 if exif else _WEBP_HAS_EXIF))
        if kind == b"EXIF" and exif:
            yield kind + struct.pack("<I", len(exif)) + exif
        else:
            yield bytes(chunk) if kind in _WEBP_DRAWING else b""


def _blanked(content: bytes) -> bytes:
    """A PDF holds its photos as whole JPEG files. Zeros take the data's place, since nothing in a PDF may move."""
    blanked, at = bytearray(content), 0
    while found := _EMBEDDED.search(content, at):
        at = max(found.end(), min(found.start(1) + int.from_bytes(found[1]), len(content)))
        blanked[found.end() : at] = bytes(at - found.end())
    return bytes(blanked)
