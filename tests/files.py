"""Images, PDFs and sounds, made to order, and cases that hold them."""

import base64
import hashlib
import io
import wave

from PIL import Image

from tests import builders as b

CAMERA = "Telltale X100"


def image(colour="teal", size=(64, 40), kind="PNG", **options):
    Image.new("RGB", size, colour).save(written := io.BytesIO(), kind, **options)
    return written.getvalue()


def photo(kind="JPEG", orientation=1):
    """With the camera's name and the place where it was taken."""
    exif = Image.Exif()
    exif.update({0x110: CAMERA, 0x112: orientation, 0x8825: {1: "N", 2: (52.0, 31.0, 12.0)}})
    return image("olive", kind=kind, exif=exif.tobytes())


def sound():
    with wave.open(written := io.BytesIO(), "wb") as file:
        file.setparams((1, 1, 8000, 0, "NONE", ""))
        file.writeframes(bytes(range(200)) * 40)
    return written.getvalue()


def pdf(*pages):
    """A page is its text, or a JPEG file of 64 by 40 pixels that fills it."""
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b"", b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"]
    kids = []
    for page in pages:
        if isinstance(page, str):
            lines = "".join(f"({line}) Tj T* " for line in page.splitlines())
            drawing, uses = f"BT /F 11 Tf 15 TL 72 720 Td {lines}ET".encode(), b"/Font<</F 3 0 R>>"
        else:
            about = b"/Subtype/Image/Width 64/Height 40/ColorSpace/DeviceRGB/BitsPerComponent 8/Filter/DCTDecode"
            objects.append(_stream(page, about))
            drawing, uses = b"612 0 0 792 0 0 cm /I Do", b"/XObject<</I %d 0 R>>" % len(objects)
        objects.append(_stream(drawing))
        objects.append(b"<</Type/Page/Parent 2 0 R/Contents %d 0 R/Resources<<%s>>>>" % (len(objects), uses))
        kids.append(b"%d 0 R" % len(objects))
    objects[1] = b"<</Type/Pages/MediaBox[0 0 612 792]/Count %d/Kids[%s]>>" % (len(kids), b" ".join(kids))
    file, places = b"%PDF-1.4\n", b""
    for number, body in enumerate(objects, 1):
        places += b"%010d 00000 n \n" % len(file)
        file += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    table = b"xref\n0 %d\n0000000000 65535 f \n%s" % (len(objects) + 1, places)
    return file + table + b"trailer<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF" % (len(objects) + 1, len(file))


def _stream(content, about=b""):
    return b"<<%s/Length %d>>stream\n%s\nendstream" % (about, len(content), content)


def encoded(content):
    return base64.b64encode(content).decode()


def url(content, media_type=None):
    return (
        f"data:{media_type or ('application/pdf' if content[:4] == b'%PDF' else 'image/png')};base64,{encoded(content)}"
    )


def digest(content):
    return hashlib.sha256(content).hexdigest()


def part(content):
    return {"type": "image_url", "image_url": {"url": content if isinstance(content, str) else url(content)}}


def asking(*parts):
    return [{"role": "user", "content": [{"type": "text", "text": "What is this?"}, *parts]}]


def showing(name, content, **fields):
    return b.record(name, input=asking(part(content)), **fields)


def citing(name, content, **fields):
    return b.record(name, context=[{"title": "Handbook", "file": url(content)}], **fields)


def browsing(name, screenshots):
    """An agent's run, in which each click returns a screenshot."""
    messages = [{"role": "user", "content": "Find the cheapest desk lamp."}]
    for number, screenshot in enumerate(screenshots):
        call = {"id": f"c{number}", "function": {"name": "click", "arguments": f'{{"link": {number}}}'}}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call | {"type": "function"}]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": [part(screenshot)]})
    return {"id": name, "messages": [*messages, {"role": "assistant", "content": "It costs 19 euros."}]}
