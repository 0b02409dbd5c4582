import io
import random
import struct
import zlib

import pytest
from PIL import Image

from review.cases.media import pdf
from review.cases.media.reading import read_file
from tests import files as f


def read(content):
    return read_file(content, "mark")


def claiming(width, height):
    header = b"IHDR" + struct.pack(">II", width, height) + f.image()[24:29]
    return f.image()[:12] + header + struct.pack(">I", zlib.crc32(header)) + f.image()[33:]


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("orientation", [1, 6])
def test_a_photo_loses_its_camera_data_and_keeps_its_pixels_and_which_way_is_up(kind, orientation):
    photo = f.photo(kind, orientation)
    kept, content = read(photo + f.photo())  # A phone appends a second picture.
    before, after = (Image.open(io.BytesIO(each)) for each in (photo, content))
    assert f.CAMERA.encode() not in content
    assert (after.tobytes(), dict(after.getexif())) == (before.tobytes(), {0x112: 6} if orientation == 6 else {})
    assert (kept.width, kept.height) == ((40, 64) if orientation == 6 else (64, 40))
    assert read(content).content == content


@pytest.mark.parametrize(
    ("kind", "options"), [*((kind, {}) for kind in ("PNG", "WEBP", "GIF")), ("JPEG", {"progressive": 1})]
)
def test_an_image_without_any_is_kept_byte_for_byte(kind, options):
    Image.frombytes("RGB", (99, 99), random.Random(1).randbytes(29403)).save(file := io.BytesIO(), kind, **options)
    kept, content = read(file.getvalue())
    assert (content, kept.problem, kept.media_type) == (file.getvalue(), "", f"image/{kind.lower()}")


def test_a_pdf_gives_its_text_and_says_which_pages_are_pictures_whose_camera_data_is_gone():
    kept, content = read(f.pdf("Returns take 30 days.", f.photo(), ""))
    assert (kept.pages, kept.picture_pages, kept.is_only_text) == (["Returns take 30 days.", "", ""], [2], False)
    assert f.CAMERA.encode() not in content
    colour = Image.open(io.BytesIO(pdf.draw_pages(content, [2])[0])).getpixel((600, 800))
    assert colour == pytest.approx((128, 128, 0), abs=4)


@pytest.mark.parametrize(
    ("content", "problem", "may_leave"),
    [
        (b"<svg xmlns='http://www.w3.org/2000/svg'/>", "is no PNG", True),
        (f.image()[:-20], "damaged image", True),
        (f.photo()[:-20], "damaged image", False),
        (f.photo("TIFF"), "is no PNG", False),
        (claiming(8_000, 8_000), "50,000,000 pixels", True),
        (claiming(2**30, 2**30), "50,000,000 pixels", True),
        (f.photo()[:2] + b"\xff" * 5000 + f.image(kind="JPEG")[2:], "damaged image", True),
        (f.pdf("One")[:60], "damaged PDF", True),
        (f.pdf(*["Page"] * 501), "limit of 500 pages", True),
    ],
    ids=range(9),
)
def test_a_bad_file_has_its_problem_named(content, problem, may_leave):
    kept = read(content).kept
    assert (problem in kept.problem, kept.may_leave) == (True, may_leave), kept.problem


@pytest.mark.parametrize(("limit", "value", "problem"), [("SECONDS", 0.001, "seconds"), ("MEMORY", 2**20, "1 MB")])
def test_a_pdf_is_read_under_a_cap_on_time_and_memory(monkeypatch, limit, value, problem):
    monkeypatch.setattr(pdf, limit, value)
    assert problem in read(f.pdf("One") + bytes(5 * 2**20)).kept.problem


def test_no_damage_to_an_image_raises_or_lets_camera_data_leave():
    chance = random.Random(3)
    for photo in [f.photo(kind) for kind in ("JPEG", "PNG", "WEBP")] * 200:
        damaged = bytearray(photo)
        damaged[chance.randrange(16, len(photo))] = chance.randrange(256)
        kept, content = read(bytes(damaged))
        assert kept.problem or f.CAMERA.encode() not in content
