"""What format 3 added still opens whole, and goes on."""

import json
import shutil
from pathlib import Path

import pytest

from bdog_graph import Decision, ask, resume
from tests.formats.test_formats import differences
from tests.formats.write_with_precedents import fill_the_sheet, fill_the_tables
from tests.formats.write_with_tools import thorough
from tests.forms import test_long_documents
from tests.precedents.bills import bill, reading_the_print
from tests.support import needs

pytestmark = needs("rapidocr", "openpyxl")


@pytest.fixture
def opened(tmp_path, monkeypatch, provider):
    def part(name, format=3):
        shutil.unpack_archive(Path(__file__).with_name(f"{format}.zip"), tmp_path)
        monkeypatch.chdir(tmp_path / name)
        return json.loads(Path("stored.json").read_text())

    monkeypatch.setenv("BDOG_HOME", "home")
    return part


def changed(now, then):
    """For answers that are rated today. One that no check confirms has 0.9, where it had 0.95."""
    return [each for each in differences(now, then) if not each.endswith("was 0.95 and is 0.9")]


def test_a_form_goes_on_from_each_node(opened, provider, bdog):
    stored, provider.default = opened("with-tools"), thorough
    assert not differences(json.loads(bdog("list", "--json").out), stored["listed"])
    for name, debate in stored["stopped"].items():
        before, ended = provider.count, resume(name).model_dump(mode="json")
        assert not changed(ended["fields"], debate["finished"]["fields"]), name
        assert provider.count - before == len(ended["calls"]) - len(debate["result"]["calls"])


@pytest.mark.parametrize("format", [3, 4])
def test_batches_their_promise_and_their_precedents_are_found_again(opened, provider, bdog, format):
    stored = opened("with-precedents", format)
    assert not differences(json.loads(bdog("list", "--json").out), stored["listed"])
    assert any(each["cleared"] for each in stored["listed"])
    rows = json.loads(json.dumps(fill_the_sheet(), default=str))
    assert (changed(rows, stored["rows"]), rows[0]["shop"]) == ([], "Harbour Books Ltd")
    audit = json.loads(bdog("audit", "bills.xlsx", "--promise", 0.5, "--json").out)
    assert not differences(audit, stored["audit"])
    assert [each["files"] for each in json.loads(bdog("learn", "--json").out)] == [10] * 5
    assert ([row["status"] for row in fill_the_tables()], provider.count) == (["done"], 0)
    provider.default = reading_the_print
    result = ask(image=bill(20), form="form.yaml", method="direct", tools=["read"])
    assert [each.kind for each in result.fields["total"].witnesses] == ["precedent"]


@pytest.mark.parametrize("format", [3, 4])
def test_a_table_is_decided_and_a_long_document_goes_on(opened, provider, format):
    opened("with-precedents", format)
    table = resume("table", Decision(fields={"lines[1].item": "Black tea"})).fields["lines"]
    assert (table.value[0]["item"], len(table.value)) == ("Black tea", 5)
    provider.default = test_long_documents.TOTAL
    assert resume("long").answer == "11.60"
    assert 1 <= provider.roles().count("blueprint") < 3
