"""Images, PDFs and sounds, as a record holds them."""

import base64
import mimetypes
import os
from pathlib import Path

_BEGINNINGS = {
    b"\x89PNG": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF8": "image/gif",
    b"%PDF": "application/pdf",
}
_RIFF_FORMS = {b"WEBP": "image/webp", b"WAVE": "audio/wav"}


def data_url(file: bytes | bytearray | str | os.PathLike[str]) -> str:
    """A file's bytes, or the file at a path."""
    content = bytes(file) if isinstance(file, bytes | bytearray) else Path(file).read_bytes()
    by_name = None if isinstance(file, bytes | bytearray) else mimetypes.guess_type(file)[0]
    by_content = next((name for start, name in _BEGINNINGS.items() if content.startswith(start)), None)
    media_type = by_content or _RIFF_FORMS.get(content[8:12]) or by_name or "application/octet-stream"
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
