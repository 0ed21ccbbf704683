"""A document that is read in parts."""

import io
import json
import random
import re
from collections import Counter

import pytest
from PIL import Image

from bdog_graph import BdogError, ask, resume
from bdog_graph.documents import loading
from bdog_graph.documents.loading import load_file
from bdog_graph.limits import MAX_PAGES_AT_ONCE
from tests.documents import pdf_of, text, tiff_of
from tests.fakes.believer import believing, derived, printed
from tests.fakes.provider import error
from tests.forms import invoices

pytestmark = pytest.mark.usefixtures("drawn_once")
SAID = {20: "Total 11.60"}
# Narrow pages are quick to draw.
REPORT = pdf_of(*(text(SAID.get(n, f"Chapter {n}"), down=790) for n in range(1, 35))).replace(
    b"600 800", b"600 040"
)


def pages_in(seen):
    return [int(each) for each in re.findall(r"<image (\d+)> \(page", seen.text)]


def knowing(facts_by_page, answer, nothing="not_shown"):
    """It gives only what the pages that it is sent show."""

    def reply(seen):
        pages = [each for each in pages_in(seen) if each in facts_by_page]
        facts = [fact | {"image": page} for page in pages for fact in facts_by_page[page]]
        said = believing(answer(pages) if pages else nothing, *facts)(seen)
        return said if pages else said | {"objects": []}

    return reply


TOTAL = knowing({20: [printed("bill", "total", "11.60", "Total")]}, lambda _: "11.60")


def sent(provider):
    return Counter(page for seen in provider.seen for page in pages_in(seen))


def test_each_page_is_read_once_and_the_debate_sees_only_those_with_facts(provider, monkeypatch):
    monkeypatch.setattr(loading, "_MOST_HELD", 0)
    provider.default = TOTAL
    result = ask("What is the total?", REPORT)
    (ground,) = result.grounds
    assert (result.confidence, ground.check, ground.regions[0].image) == (0.95, "confirmed", 19)
    assert sent(provider) == Counter(range(1, 35)) + Counter({20: 4})
    assert {look.image for look in result.looks} == {0, 19}


def test_not_shown_is_sure_only_once_both_readings_have_seen_every_page(provider):
    provider.default = knowing({}, None, {"total": "not_shown"})
    result = ask(image=REPORT, form={"total": "What is the total?"}, method="adaptive")
    assert (result.fields["total"].status, result.confidence) == ("not_shown", 0.9)
    assert sent(provider) == Counter(dict.fromkeys(range(1, 35), 2))


def test_things_on_several_parts_stay_apart_and_the_debate_counts_them(provider):
    seen = {"object": "cat", "attribute": "colour", "value": "black", "source": "seen"}
    provider.default = knowing({2: [seen], 30: [seen]}, lambda pages: str(len(pages)))
    result = ask("How many cats are there?", REPORT, method="adaptive")
    assert [each.name for each in result.blueprint.entities] == ["cat", "cat (from page 25)"]
    assert (result.answer, pages_in(provider.seen[-1])) == ("2", [2, 30])


def test_a_formula_keeps_its_terms_when_they_are_renamed(provider):
    def facts(number):
        term = printed("chapter", "number", str(number), "Chapter")
        return [term, derived(f"twice {number}", str(2 * number), "{chapter: number} * 2")]

    provider.default = knowing({11: facts(11), 30: facts(30)}, lambda _: "60")
    graph = ask("What is twice the number?", REPORT).blueprint
    notes = next(each for each in graph.entities if each.name == "reasoning")
    assert [each.check for each in notes.attributes] == ["confirmed", "confirmed"]


def test_facts_that_do_not_fit_the_graph_are_a_doubt(provider):
    provider.default = knowing(
        {n: [printed(f"chapter {n}", "number", str(n))] for n in (11, 30)}, lambda _: "yes"
    )
    assert "no room" in ask("Are there chapters?", REPORT, max_entities=1).answers[""].doubt


def test_a_part_that_failed_is_the_only_one_read_again(provider):
    provider.default = lambda seen: error(400, "No.") if 34 in pages_in(seen) else TOTAL(seen)
    failed = ask("What is the total?", REPORT, method="adaptive")
    read = {each.name for each in failed.calls if each.accepted}
    provider.default, provider.seen = TOTAL, []
    result = resume(failed.id)
    assert (failed.status, result.answer) == ("failed", "11.60")
    assert provider.roles().count("blueprint") == 3 - len(read)


def test_pages_that_do_not_fit_the_model_are_read_in_halves(provider):
    too_long = error(400, "This model's maximum context length is 8192 tokens.")
    provider.default = lambda seen: too_long if len(seen.images) > 3 else TOTAL(seen)
    assert ask("What is the total?", REPORT, method="adaptive").confidence == 0.95


def test_the_rows_of_all_parts_are_one_table(provider):
    lines = [(f"Thing {name}", "1", f"{n}.50", f"{n}.50") for n, name in enumerate("ABCDEFGH", 1)]
    pages = [invoices.page(invoices.HEADINGS, each) for each in lines]
    pages[-1] = invoices.page(invoices.HEADINGS, lines[-1], invoices.ending("Net", "40.00"))
    facts = {n: [] for n in range(1, 8)} | {8: [printed("invoice", "net", "40.00", "Net")]}
    provider.default = knowing(
        facts,
        lambda pages: invoices.answers(
            [lines[n - 1] for n in pages], "40.00" if 8 in pages else "not_shown"
        ),
    )
    result = ask(image=pdf_of(*pages), form=invoices.FORM, method="adaptive")
    assert [row["item"] for row in result.fields["lines"].value] == [each[0] for each in lines]
    assert (result.confidence, len(result.calls)) == (0.95, 4)


@pytest.mark.parametrize("has_text", [True, False])
def test_a_row_that_is_cut_between_two_parts_is_not_missed_in_silence(provider, has_text):
    """The model gives a row only if it is sent both its name and its figures."""
    lines = [(f"Thing {name}", "1", f"{n}.50", f"{n}.50") for n, name in enumerate("ABCDEFGH", 1)]
    pages = [[invoices.HEADINGS, each] for each in lines]
    pages[3].append(invoices.JAM[:1])
    pages[4].insert(1, ("", *invoices.JAM[1:]))

    def answer(sent):
        found = [lines[n - 1] for n in sent]
        if {4, 5} <= set(sent):
            found.insert(sent.index(5), invoices.JAM)
        return invoices.answers(found, "not_shown")

    provider.default = knowing({n: [] for n in range(1, 9)}, answer)
    file = pdf_of(*(invoices.page(*each) if has_text else "" for each in pages))
    tools = "read" if has_text else "zoom"
    table = ask(image=file, form=invoices.NO_RULES, method="adaptive", tools=tools).fields["lines"]
    assert table.doubt


def test_the_text_of_a_part_that_gave_no_rows_is_checked_too(provider):
    lines = [(f"Thing {name}", "1", f"{n}.50", f"{n}.50") for n, name in enumerate("ABCD", 1)]
    pages = [invoices.page(invoices.HEADINGS, each) for each in (*lines, invoices.JAM)]
    provider.default = knowing(
        {n: [] for n in range(1, 5)},
        lambda sent: invoices.answers([lines[n - 1] for n in sent], "not_shown"),
        invoices.answers([], "not_shown"),
    )
    file = pdf_of(*pages, *[text("Terms")] * 3)
    table = ask(image=file, form=invoices.NO_RULES, method="adaptive").fields["lines"]
    assert "Plum jam" in table.doubt


def test_a_method_with_no_graph_refuses_a_long_document_before_any_page_is_drawn(provider):
    with pytest.raises(BdogError, match="adaptive and bdog read up to 500"):
        ask("What?", pdf_of(*[""] * (MAX_PAGES_AT_ONCE + 1)), method="direct")


def test_pictures_that_are_too_heavy_for_a_call_are_made_to_fit(provider, monkeypatch):
    monkeypatch.setattr("bdog_graph.documents.image_loader.MAX_SENT_BYTES", 60_000)
    noise = [
        Image.frombytes("L", (600, 600), random.Random(n).randbytes(360_000)) for n in range(3)
    ]
    assert ask("What?", noise, method="direct").status == "done"
    pictures = [data for _, data in provider.seen[0].images]
    assert sum(map(len, pictures)) * 4 / 3 <= 60_000
    assert all(Image.open(io.BytesIO(each)).width > 100 for each in pictures)


def test_pages_that_wait_on_disk_come_back_as_they_were(monkeypatch):
    file = tiff_of("red", "green", "blue")
    held = list(load_file(file))
    monkeypatch.setattr(loading, "_MOST_HELD", 0)
    assert (list(spooled := load_file(file)), spooled.is_in_memory) == (held, False)


def test_an_estimate_brackets_the_calls_and_makes_none(provider, bdog, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/report.pdf").write_bytes(REPORT)
    (tmp_path / "in/long.pdf").write_bytes(pdf_of(*[""] * 501))
    out = tmp_path / "out.jsonl"
    command = ["batch", tmp_path / "in", "--question", "What is the total?", "--out", out]
    command += ["--method", "adaptive", "--model", "openai:gpt-4o"]
    said = bdog(*command, "--estimate").out
    assert (provider.count, out.exists()) == (0, False)
    assert all(
        e in said for e in ("refused: long.pdf", "1 row, with 34 pages", "Calls: 4 to 9", "$")
    )
    provider.default = TOTAL
    bdog(*command)
    assert (provider.count, json.loads(out.read_text().splitlines()[1])["answer"]) == (4, "11.60")
    assert "To ask: 0 rows" in bdog(*command, "--estimate").out


def test_equal_values_on_two_pages_are_two_facts(provider):
    paid = [printed("payment", "paid", "50.00")]
    provider.default = knowing({2: paid, 30: paid}, lambda pages: f"{50 * len(pages)}.00")
    result = ask("How much was paid in all?", REPORT, method="adaptive")
    assert (result.answer, len(result.blueprint.entities)) == ("100.00", 2)


def test_a_field_whose_pieces_are_in_several_parts_is_not_surely_absent(provider):
    stamp = [{"object": "stamp", "attribute": "says", "value": "Approved", "source": "seen"}]
    provider.default = knowing(
        {2: stamp, 30: stamp},
        lambda pages: {"stamps": "2" if pages[1:] else "not_shown"},
        {"stamps": "not_shown"},
    )
    result = ask(image=REPORT, form={"stamps": "How many stamps are there?"}, method="adaptive")
    assert result.fields["stamps"].value == "2"


def test_a_document_that_begins_with_a_part_is_noticed(provider):
    def reply(seen):
        begins = [{"kind": "several", "text": str(pages_in(seen)[0])}]
        return TOTAL(seen) | {"remarks": begins if "whole document begins" in seen.text else []}

    provider.default = reply
    assert "3 documents" in ask("What is the total?", REPORT).answers[""].doubt
