import pytest
from PIL import Image

from bdog_graph.documents.read import read_image
from tests.support import needs, printed_page

pytestmark = needs("rapidocr")


def test_lines_come_with_their_places(tmp_path):
    page = printed_page(tmp_path / "a.png", {(40, 40): "Harbour Cafe", (400, 300): "22.00"})
    first, second = read_image(Image.open(page))
    assert (first.text, second.text) == ("Harbour Cafe", "22.00")
    assert second.region.centre == pytest.approx((435 / 640, 317 / 400), abs=0.02)


def test_small_text_on_a_huge_page_is_read_whole_and_once_across_the_parts(tmp_path):
    lines = {
        (60, 60): "Invoice number 48213",
        (1130, 300): "This line runs from one part of the page into the next part",
        (2400, 500): "Amount due 917.45",
    }
    page = printed_page(tmp_path / "a.png", lines, size=(2700, 600), points=13)
    found = read_image(Image.open(page))
    assert sorted(each.text.replace(" ", "") for each in found) == sorted(
        text.replace(" ", "") for text in lines.values()
    )


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (2, 900), (300, 30)])
def test_a_strip_without_text_has_no_findings(size):
    assert read_image(Image.linear_gradient("L").resize(size).convert("RGB")) == []
