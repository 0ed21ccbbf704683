"""Nothing that is stored or uploaded says where a photo was taken."""

import asyncio
import base64
import io

import pytest
from PIL import ExifTags, Image, ImageChops

from bdog_graph.documents.images import opened
from bdog_graph.documents.loading import from_data_url, load_all, load_file


def photo(kind, size=(2400, 1200), **options):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Make] = 6, "SECRET camera"
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSAreaInformation: b"SECRET place"}
    image, file = Image.effect_noise((60, 30), 50).resize(size).convert("RGB"), io.BytesIO()
    image.save(file, kind, exif=exif.tobytes(), xmp=b"<x>SECRET</x>", comment="SECRET", **options)
    return file.getvalue()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF"])
@pytest.mark.parametrize("size", [(2400, 600), (400, 100)])
def test_it_is_kept_upright_and_whole_with_no_tags(kind, size):
    file = photo(kind, size)
    (picture,) = load_file(file)
    assert b"SECRET" in file
    assert b"SECRET" not in base64.b64decode(picture.base64) + base64.b64decode(
        picture.original or ""
    )
    assert opened(picture).size == size[::-1]


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_loses_no_pixel_and_no_film_comes_with_it(options):
    file = photo("JPEG", **options)
    (picture,) = load_file(file + b"SECRET film")
    assert b"SECRET" not in base64.b64decode(picture.original)
    upright = Image.open(io.BytesIO(file)).transpose(Image.Transpose.ROTATE_270)
    assert ImageChops.difference(opened(picture), upright).getbbox() is None
    assert from_data_url(picture.fullest_data_url)[0].hash == picture.hash


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_nothing_that_follows_a_small_picture_is_kept(kind):
    Image.new("RGB", (50, 50)).save(file := io.BytesIO(), kind)
    (picture,) = load_file(file.getvalue() + b"SECRET film")
    assert b"SECRET" not in base64.b64decode(picture.base64)


@pytest.mark.parametrize("marker", [0xE1, 0xE5, 0xEB, 0xEC])
def test_a_segment_that_pillow_does_not_know_is_not_sent(marker):
    Image.new("RGB", (64, 48), "red").save(plain := io.BytesIO(), "JPEG")
    secret, data = b"at home in Whitby", plain.getvalue()
    segment = bytes([0xFF, marker]) + (len(secret) + 2).to_bytes(2) + secret
    pictures = asyncio.run(load_all([data[:20] + segment + data[20:]]))
    assert [secret in base64.b64decode(each.base64) for each in pictures] == [False]
