"""The nested JSON that a batch writes beside its sheet."""

import pytest

from bdog_graph import ask_batch
from bdog_graph.storage.batches import Batches

SCHEMA = {"type": "object", "properties": {"code": {"type": "string"}}}


@pytest.fixture
def run(office):
    return lambda: ask_batch(office.files, form=SCHEMA, out=office.out, **office.settings)


@pytest.fixture
def data_file(office):
    return office.out.with_suffix(".data.jsonl")


def copies(office):
    return [each.read_bytes() for each in office.out.parent.glob("answers.2*.data.jsonl")]


@pytest.mark.parametrize("typed", [b'"mine"', b"no JSON", b'"\xff"'])
def test_a_change_is_reported_and_kept_in_a_copy(office, run, data_file, caplog, typed):
    rows, written = run(), data_file.read_bytes()
    changed = written.replace(b'"0010"', typed)
    data_file.write_bytes(changed)
    assert run() == run() == rows
    assert (data_file.read_bytes(), copies(office)) == (written, [changed])
    assert caplog.text.count("Not taken: changes in answers.data.jsonl") == 1
    assert next(office.out.parent.glob("answers.2*.data.jsonl")).name in caplog.text


def test_somebody_elses_file_of_that_name_is_kept_each_time(office, run, data_file):
    for content in (b"first", b"second"):
        data_file.write_bytes(content)
        run()
    assert sorted(copies(office)) == [b"first", b"second"]


def test_what_the_batch_wrote_itself_is_replaced_in_silence(
    office, run, data_file, caplog, monkeypatch
):
    run()
    office.type_in("jan/a.png", "code", "mine")
    with monkeypatch.context() as patch:  # killed between writing the files and their record
        patch.setattr(Batches, "save", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            run()
    run()
    office.add("feb/c.png", 13)
    assert len(run()) == len(data_file.read_text().splitlines()) == 3
    assert ("answers.data.jsonl" in caplog.text, copies(office)) == (False, [])
