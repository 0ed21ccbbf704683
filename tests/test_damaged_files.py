"""Whatever happens to a file, its reader gives a result or one of our own messages."""

import asyncio
import datetime
import io
import json
import random
from contextlib import suppress
from functools import partial
from types import SimpleNamespace
from zipfile import ZipFile

import pytest
from PIL import Image

from bdog_graph import BdogError, Settings, ask_batch, check
from bdog_graph.documents.loading import load_file
from bdog_graph.extraction.forms import form_in, load_form
from bdog_graph.jobs.audit.labels import read_labels
from bdog_graph.jobs.audit.rows import AuditedRow
from bdog_graph.jobs.evaluation.dataset import Dataset
from tests.documents import pdf_of, text
from tests.forms import invoices
from tests.forms.filling import FORM
from tests.support import needs

TRIES = 100
STRAYS = [*b"{}[]:,\"'\n\t\0-.0 9&*!?#|>%@<=/\\\xff"]
ODD_VALUES = [None, True, -1, 1e400, 10**30, "", "A", "\ud800", [], [[]], [None], {}, {"a": {}}]


def damaged(content, dice):
    data = bytearray(content)
    for _ in range(dice.randint(1, 4)):
        place, length = dice.randrange(len(data) + 1), dice.choice([0, 1, 1, 1, 8, 200])
        copied = data[(start := dice.randrange(len(data) + 1)) : start + dice.randrange(30)]
        stray = bytes([dice.choice(STRAYS)])
        data[place : place + length] = dice.choice([b"", stray, stray, dice.randbytes(1), copied])
    return bytes(data)


def read_data_set(path):
    return list(Dataset(str(path)).checked_rows())


def read_gold(path, file="a.png", form=FORM):
    async def stored(debate_id):
        return SimpleNamespace(looks=[], settings=Settings())

    row = AuditedRow(file, ["a"], "a", form_in(form), {}, {}, set(), set(), False, False, False)
    debates = SimpleNamespace(get=stored, has=stored)
    return asyncio.run(read_labels(path, [row], [], debates, None, path.parent))


def read_tables(path):
    labels, _ = read_gold(path, "a.pdf", invoices.FORM)
    return labels["a.pdf"]


def read_rules(path):
    return check(invoices.INVOICE, form=path, answers={})


def read_answers(path):
    return check(invoices.INVOICE, form=INVOICE_FORM, answers=path)


def tiff():
    first, second = (Image.new("L", (8, 8), grey) for grey in (0, 99))
    first.save(file := io.BytesIO(), "TIFF", save_all=True, append_images=[second], dpi=(200, 100))
    return file.getvalue()


INVOICE_FORM = form_in(invoices.FORM)
QUESTION = {"id": 1, "question": "Which?", "choices": ["x", "y"], "answer": "A", "image": "a.png"}
LABELS = b"file,seller,date,total,signed,paid_by\na.png,Ace,05/03/2018,7.50,yes,cash\n"
SAMPLES = {
    "form.yaml": (FORM.encode(), load_form),
    "labels.csv": (LABELS, read_gold),
    "list.json": (json.dumps([QUESTION, QUESTION | {"id": 2}]).encode(), read_data_set),
    "rules.yaml": (invoices.FORM.encode(), read_rules),
    "answers.json": (json.dumps(invoices.answers()).encode(), read_answers),
    "tables.jsonl": (json.dumps({"file": "a.pdf"} | invoices.answers()).encode(), read_tables),
    "pages.tiff": (tiff(), load_file),
    "strip.pdf": (pdf_of(text("Total 7.50", down=790)).replace(b"600 800", b"600 030"), load_file),
}


@pytest.mark.filterwarnings("ignore::UserWarning")  # Pillow's, about a damaged TIFF's tags
@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_is_read_or_refused(name, tmp_path, drawn_once):
    (content, read), path, dice = SAMPLES[name], tmp_path / name, random.Random(0)
    path.write_bytes(content)
    assert read(path)
    messages = []
    tries = TRIES // 10 if name.endswith(".pdf") else TRIES  # each PDF starts a process
    for _ in range(tries):
        path.write_bytes(damaged(content, dice))
        try:
            read(path)
        except BdogError as error:
            messages.append(error.message)
    assert 0 < len(messages) < tries
    assert max(map(len, messages)) < 700


@pytest.mark.parametrize("value", ODD_VALUES, ids=ascii)
def test_any_value_may_stand_in_any_column(value, tmp_path):
    published = QUESTION | {"metadata": {}, "precision": 1, "answer_type": "float", "hint": ""}
    for column in published:
        (tmp_path / "set.json").write_text(json.dumps([published | {column: value}]))
        with suppress(BdogError):
            (row,) = read_data_set(tmp_path / "set.json")
            assert row.gold


@pytest.mark.parametrize("name", ["out.csv", "out.lines.csv"])
def test_a_damaged_sheet_is_read_or_refused_and_costs_no_call(name, tmp_path, provider, drawn_once):
    (folder := tmp_path / "in").mkdir()
    (folder / "a.pdf").write_bytes(invoices.INVOICE)
    provider.default = invoices.reading()
    run = partial(ask_batch, folder, form=INVOICE_FORM, out=tmp_path / "out.csv", method="adaptive")
    run()
    content, calls, dice, rows = (
        (tmp_path / name).read_bytes(),
        provider.count,
        random.Random(0),
        [],
    )
    for _ in range(TRIES // 4):
        (tmp_path / name).write_bytes(damaged(content, dice))
        with suppress(BdogError):
            rows += run()
    assert rows
    assert provider.count == calls


@pytest.fixture
def workbook(tmp_path):
    import openpyxl

    book = openpyxl.Workbook()
    book.active.append(["Checked in May"])
    book.active.append(["File", "Seller", "Date", "Total", "Signed", "Paid by"])
    book.active.append(["a.png", "Ace", datetime.datetime(2018, 3, 5), 7.5, True, "Cash"])
    book.active["C3"].number_format, book.active["D3"].number_format = "mm-dd-yy", '"$"#,##0'
    book.active.merge_cells("B3:B4")
    book.save(tmp_path / "labels.xlsx")
    return tmp_path / "labels.xlsx"


@needs("openpyxl")
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("part", [None, "xl/worksheets/sheet1.xml", "xl/styles.xml"])
def test_a_damaged_workbook_is_read_or_refused(workbook, part):
    whole, dice, refused = workbook.read_bytes(), random.Random(0), 0
    for _ in range(TRIES):
        if part is None:
            workbook.write_bytes(damaged(whole, dice))
        else:
            with ZipFile(io.BytesIO(whole)) as sound, ZipFile(workbook, "w") as copy:
                for name in sound.namelist():
                    content = sound.read(name)
                    copy.writestr(name, damaged(content, dice) if name == part else content)
        try:
            read_gold(workbook)
        except BdogError:
            refused += 1
    assert refused


@needs("openpyxl")
def test_labels_keep_their_values_in_a_workbooks_own_formats(workbook, tmp_path):
    (tmp_path / "labels.csv").write_bytes(LABELS)
    typed, plain = (read_gold(tmp_path / f"labels.{each}")[0]["a.png"] for each in ("xlsx", "csv"))
    assert {n: e.value for n, e in typed.items()} == {n: e.value for n, e in plain.items()}
