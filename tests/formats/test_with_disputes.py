"""What format 4 added still opens whole, and goes on."""

import json
import shutil
from pathlib import Path

import pytest

from bdog_graph import Decision, resume
from tests.fakes.believer import believing
from tests.formats.test_formats import differences
from tests.formats.write_with_disputes import fill_the_schema
from tests.support import needs

pytestmark = needs("pydantic_monty", "cv2")


@pytest.fixture
def stored(tmp_path, monkeypatch, provider):
    shutil.unpack_archive(Path(__file__).with_name("4.zip"), tmp_path)
    monkeypatch.chdir(tmp_path / "with-disputes")
    monkeypatch.setenv("BDOG_HOME", "home")
    return json.loads(Path("stored.json").read_text())


def test_every_debate_opens_as_it_was(stored, bdog):
    assert not differences(json.loads(bdog("list", "--json").out), stored["listed"])
    assert "it looks blue" in bdog("show", "disputed").out


def test_a_key_is_decided_and_a_measurement_goes_on(stored, provider, bdog):
    assert resume("key", Decision()).assurance == "reviewed"
    provider.default = believing("2")
    result = resume("measured")
    assert (result.answer, [each.output for each in result.looks if each.program]) == ("2", ["2"])
    assert len(provider.seen[0].images) == 2  # with the one that the program had marked
    assert any(each.is_witness for each in result.objections)


def test_a_schemas_batch_is_found_again(stored, provider):
    assert not differences(fill_the_schema(), stored["rows"])
    now = map(json.loads, Path("sellers.data.jsonl").read_text().splitlines())
    for line, old in zip(now, stored["data"].splitlines(), strict=True):
        assert json.loads(old).items() <= line.items()
    assert provider.count == 0
    assert "Quay Ltd" in stored["data"]
