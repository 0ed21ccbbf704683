import base64
import io

import pytest
from PIL import Image

from bdog_graph import BdogError
from bdog_graph.documents.loading import load_file
from tests.support import noise_png

RED = (200, 30, 30)


def saved(image, image_format, **options):
    buffer = io.BytesIO()
    image.save(buffer, image_format, **options)
    return buffer.getvalue()


def as_sent(source):
    return Image.open(io.BytesIO(base64.b64decode(load_file(source)[0].base64)))


@pytest.mark.parametrize(
    ("mode", "image_format"),
    [("CMYK", "JPEG"), ("P", "PNG"), ("RGBA", "PNG")]
    + [("RGB", name) for name in ("WEBP", "BMP", "TIFF", "GIF", "HEIF", "AVIF")],
)
def test_every_format_arrives_in_its_own_colour(mode, image_format):
    image = Image.new("RGB", (32, 32), RED).convert(mode, palette=Image.Palette.ADAPTIVE)
    sent = as_sent(saved(image, image_format))
    assert sent.format in ("PNG", "JPEG")
    assert sent.getpixel((9, 9)) == pytest.approx(RED, abs=8)


def test_sixteen_bit_grey_is_scaled_not_clipped():
    sent = as_sent(saved(Image.new("I;16", (8, 8), 32896), "PNG"))
    assert sent.getpixel((0, 0)) == (128, 128, 128)


def test_an_animation_gives_its_first_frame():
    first, second = (Image.new("RGB", (8, 8), colour) for colour in (RED, "blue"))
    assert (
        as_sent(saved(first, "GIF", save_all=True, append_images=[second])).getpixel((0, 0)) == RED
    )


def test_a_transparent_background_becomes_white():
    drawing = Image.new("RGBA", (8, 8), (0, 0, 0, 0))
    drawing.putpixel((0, 0), (0, 0, 0, 255))
    sent = as_sent(saved(drawing, "PNG"))
    assert (sent.getpixel((0, 0)), sent.getpixel((5, 5))) == ((0, 0, 0), (255, 255, 255))


def test_a_phone_photo_is_upright_and_tells_no_place():
    exif = Image.Exif()
    exif[0x0112] = 6
    exif.get_ifd(0x8825)[2] = (51.0, 30.0, 0.0)
    sent = as_sent(saved(Image.new("RGB", (40, 20)), "JPEG", exif=exif, comment="at home"))
    assert sent.size == (20, 40)
    assert not sent.getexif()
    assert "comment" not in sent.info


@pytest.mark.parametrize("size", [(8000, 6000), (4096, 4096)])
def test_a_large_photo_is_scaled_down_once(size):
    picture = load_file(saved(Image.new("RGB", size, RED), "JPEG"))[0]
    assert Image.open(io.BytesIO(base64.b64decode(picture.base64))).width == 2048
    assert load_file(picture.data_url)[0].hash == picture.hash


def test_the_content_decides_the_format_not_the_name(tmp_path):
    path = tmp_path / "crème brûlée.jpg"
    path.write_bytes(saved(Image.new("RGB", (8, 8)), "PNG"))
    assert load_file(path)[0].mime_type == "image/png"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: b"", "empty"),
        (lambda: noise_png(50)[:3000], "cut short"),
        (lambda: b"%PDF-1.7 ...", "PDF"),
        (lambda: b"hello", "not an image"),
        (lambda: saved(Image.new("1", (12000, 11000)), "PNG"), "120 megapixels"),
        (lambda: saved(Image.new("1", (20000, 20000)), "PNG"), "120 megapixels"),
        (lambda: bytes(50_000_001), "50 MB"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_cause(tmp_path, content, cause):
    path = tmp_path / "scan.png"
    path.write_bytes(content())
    with pytest.raises(BdogError, match=rf"scan\.png.*{cause}"):
        load_file(path)[0]


def test_an_address_is_never_fetched(provider):
    with pytest.raises(BdogError, match="never fetched"):
        load_file(f"{provider.url}/cat.png")[0]
    assert provider.count == 0


@pytest.mark.parametrize(
    ("mode", "dark", "light", "image_format"),
    [
        ("I;16", 100, 4000, "PNG"),
        ("F", 0.02, 0.9, "TIFF"),
        ("F", -300, 900.5, "TIFF"),
        ("I", 10**6, 10**9, "TIFF"),
    ],
)
def test_deep_levels_are_neither_all_black_nor_all_white(mode, dark, light, image_format):
    image = Image.new(mode, (8, 8), dark)
    image.putpixel((0, 0), light)
    darkest, lightest = as_sent(saved(image, image_format)).convert("L").getextrema()
    assert (darkest < 30, lightest > 220) == (True, True)


def test_white_on_transparent_can_be_seen():
    image = Image.new("RGBA", (8, 8), (0, 0, 0, 0))
    image.putpixel((0, 0), (255, 255, 255, 255))
    assert as_sent(saved(image, "PNG")).convert("L").getextrema() == (51, 255)


@pytest.mark.parametrize(
    ("size", "warns"), [((500, 60000), True), ((800, 12000), False), ((3000, 4000), False)]
)
def test_a_picture_that_is_shrunk_past_reading_gets_a_warning(size, warns, caplog):
    as_sent(saved(Image.new("L", size), "PNG"))
    assert ("cannot read its text" in caplog.text) == warns
