import base64
import io

import pytest
from PIL import Image

from bdog_graph import BdogError, Settings, ask, build_graph
from bdog_graph.documents.images import opened
from bdog_graph.documents.loading import load_file
from bdog_graph.limits import MAX_PAGES
from tests.documents import pdf_of, text, tiff_of

BILL = pdf_of(text("Terms"), text("Total") + text("1.234,50", left=400))


def test_every_page_of_a_tiff_is_seen_in_order(provider):
    result = ask("Which?", [tiff_of("red", "blue"), tiff_of("lime")], method="direct")
    seen = [Image.open(io.BytesIO(data)).getpixel((0, 0)) for _, data in provider.seen[0].images]
    assert seen == [(255, 0, 0), (0, 0, 255), (0, 255, 0)]
    assert result.question.picture_names == ["page 1 of file 1", "page 2 of file 1", "image 3"]


@pytest.mark.parametrize(
    ("pages", "dpi", "size"),
    [(2, (200, 100), (60, 80)), (1, (204, 98), (60, 83)), (1, (200, 400), (120, 40))],
)
def test_a_fax_is_not_squashed(pages, dpi, size):
    assert opened(load_file(tiff_of(*["red"] * pages, dpi=dpi))[-1]).size == size


def test_a_ground_names_its_page_even_without_the_ocr_extra(provider, bdog, tmp_path, monkeypatch):
    monkeypatch.setattr("bdog_graph.base.settings.find_spec", lambda name: None)
    fact = {"object": "total", "attribute": "amount", "value": "1234.50", "source": "printed"}
    provider.plan(
        blueprint=[{"objects": ["total"], "attributes": [fact]}], moderator=[{"answer": "1234.50"}]
    )
    (tmp_path / "bill.pdf").write_bytes(BILL)
    ran = bdog("ask", "What is the total?", "--image", tmp_path / "bill.pdf")
    assert "(confirmed, at 73% across, 12% down of page 2)" in " ".join(ran.out.split())
    assert '"Total 1.234,50"' in provider.seen[0].text
    assert "<image 2> (page 2)" in provider.seen[0].text


def test_text_that_cannot_be_seen_is_not_read():
    blacked_out = text("secret", down=300) + "0 g 50 480 200 50 re f\n"
    (page,) = load_file(pdf_of(text("Due") + text("Pay me", down=200, grey=1) + blacked_out))
    assert [line["text"] for line in page.pdf_text["lines"]] == ["Due"]


@pytest.mark.parametrize(
    "hidden",
    [
        text("Account 5551") + "0 g 135 690 60 30 re f\n",
        text("Due") + text("5551", left=102, grey=1),
        "0 g 50 698 200 6 re f\n" + text("5551").replace("BT", "BT 3 Tr"),
    ],
    ids=["blacked out", "white", "laid over a scan"],
)
def test_text_is_not_read_because_something_beside_it_can_be_seen(hidden):
    (page,) = load_file(pdf_of(text("l - 1.5 _", down=300) + hidden))
    found = [line["text"] for line in page.pdf_text["lines"]]
    assert (found[0], "5551" in "".join(found)) == ("l - 1.5 _", False)


def test_a_turned_page_has_its_text_where_it_is_shown():
    (page,) = load_file(pdf_of(text("Total"), rotate=90))
    assert page.pdf_text["lines"][0]["box"][:2] == pytest.approx([700 / 800, 60 / 600], abs=0.01)


def test_a_pdf_can_come_in_a_chat_message(provider):
    provider.default = {"answer": "Terms"}
    file = {
        "type": "file",
        "mime_type": "application/pdf",
        "base64": base64.b64encode(BILL).decode(),
    }
    message = {"role": "user", "content": [{"type": "text", "text": "Title?"}, file]}
    ended = build_graph(Settings(method="direct")).invoke({"messages": [message]})
    assert (len(provider.seen[0].images), ended["result"]["question"]["pages"]) == (2, [1, 2])
    assert file["base64"] not in str(ended["messages"])


_KEYS = f"/O <{'00' * 32}> /U <{'00' * 32}>"
_LOCK = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 {_KEYS} >> /ID [<00> <00>]"


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ([pdf_of("", trailer=_LOCK)], "needs a password"),
        ([BILL[:60]], "damaged or cut short"),
        ([pdf_of(*[""] * 2000)], f"2,000 pages. A question takes at most {MAX_PAGES}"),
        ([tiff_of(*["red"] * (MAX_PAGES + 1))], f"{MAX_PAGES + 1} pages"),
        ([tiff_of(*["red"] * (MAX_PAGES // 2 + 1))] * 2, f"at most {MAX_PAGES} pages and images"),
    ],
    ids=range(5),
)
def test_a_document_that_cannot_be_used_says_why(provider, files, cause):
    with pytest.raises(BdogError, match=cause):
        ask("Why?", files)
    assert provider.count == 0
