"""Files in the shapes that benchmarks are published in, and that spreadsheets save."""

import json
from datetime import datetime

import pytest

from tests.fakes.provider import Ended
from tests.jobs.evaluation.test_datasets import PNG, ROW, load, read, write_csv, write_jsonl
from tests.support import needs


def test_a_json_list_is_read_with_its_columns_named_and_its_own_metric(bdog, provider, tmp_path):
    (tmp_path / "png").mkdir()
    (tmp_path / "png/1.png").write_bytes(PNG)
    rows = [{"imgname": "1.png", "query": "How many?", "label": n} for n in ("41.3", "[41, 2016]")]
    (tmp_path / "test.json").write_text(json.dumps(rows))
    command = ["eval", tmp_path / "test.json", "--out", tmp_path / "run", "--method", "direct"]
    assert "It has: imgname, query, label. Say which is which with --column" in bdog(*command).err
    provider.default = {"answer": "41"}
    named = ["--column=question=query", "--column=answer=label", "--column=image=imgname"]
    ran = bdog(*command, *named, "--json")
    assert json.loads(ran.out)["methods"]["direct"]["accuracy"] == 0.5
    assert ("relaxed, as ChartQA" in ran.err, len(provider.seen[0].images)) == (True, 1)


def test_rows_by_id_are_scored_to_their_precision(bdog, tmp_path):
    row = {"question": "?", "answer": "1.2", "answer_type": "float", "precision": 1}
    said = {"7": row | {"response": "1.23"}, "8": row | {"response": "1.27"}}
    (tmp_path / "output.json").write_text(json.dumps(said))
    assert "--column prediction=response" in bdog("score", tmp_path / "output.json").err
    scored = bdog("score", tmp_path / "output.json", "--column", "prediction=response", "--json")
    assert json.loads(scored.out)["accuracy"] == 0.5


@pytest.mark.parametrize(
    "question",
    [
        "Colour?\nOptions: A: red, B: blue",
        "Colour?\nChoices:\n(A) red\n(B) blue",
        "Colour? A. red B. blue",
    ],
)
def test_options_inside_the_question(tmp_path, question):
    path = write_jsonl(tmp_path, {"question": question, "answer": "B"})
    assert read(path) == [("1", "Colour?", "", ["red", "blue"], ["B"])]


def test_a_bad_row_can_be_left_out_by_name_and_is_counted(bdog, tmp_path):
    good = ROW | {"prediction": "A"}
    path = write_jsonl(tmp_path, good, good | {"id": "odd", "choices": [["x", "y"]]})
    assert "To score the rest, add: --leave-out odd" in bdog("score", path).err
    assert "no row with the id 'od'" in bdog("score", path, "--leave-out=odd", "--leave-out=od").err
    ran = bdog("score", path, "--leave-out", "odd", "--json")
    assert [json.loads(ran.out)[name] for name in ("questions", "left_out")] == [1, 1]
    assert "Warning: Rows left out" in ran.err


def test_a_run_in_which_every_question_failed_says_why(bdog, provider, tmp_path):
    provider.default = Ended("refusal")
    ran = bdog("eval", write_jsonl(tmp_path, ROW), "--out", tmp_path / "run", "--method", "direct")
    assert (ran.code, "Every question failed" in ran.err, "declined" in ran.err) == (1, True, True)


def test_compare_has_a_column_for_each_value_of_a_category(bdog, provider, tmp_path):
    rows = [ROW | {"topic": "light"}, ROW | {"id": "2", "topic": "heat", "answer": "B"}]
    bdog("eval", write_jsonl(tmp_path, *rows), "--out", tmp_path / "run", "--method", "direct")
    header, row = bdog("compare", tmp_path / "run", "--by=topic", "--format=csv").out.splitlines()
    cells = dict(zip(header.split(","), row.split(","), strict=True))
    assert (cells["topic: light"], cells["topic: heat"]) == ("0.0", "100.0")
    assert "They have: topic" in bdog("compare", tmp_path / "run", "--by", "grade").err


def test_a_second_picture_column_is_a_second_picture(tmp_path):
    rows = [["question", "answer", "photo", "photo 2"], ["?", "x", "a.png", "b.png"]]
    assert load(write_csv(tmp_path / "set.csv", rows))[1][0].images == ["a.png", "b.png"]


@needs("openpyxl")
def test_a_workbook_is_read_as_excel_shows_it(tmp_path, caplog):
    import openpyxl

    book = openpyxl.Workbook()
    for title in ("Sheet", "Now", "More"):
        sheet = book[title] if title in book else book.create_sheet(title)
        sheet.append(["question", "context", "answer"])
    book["Sheet"].append(["Hidden?", "", "x"])
    book["Sheet"].sheet_state = "hidden"
    shown = {
        "25%": (0.25, "0%"),
        "$1.50": (1.5, '"$"#,##0.00_);[Red]\\("$"#,##0.00\\)'),
        "Mar 2020": (datetime(2020, 3, 1), "mmm\\ yyyy"),
        "1,234.57 \u20ac": (1234.565, "#,##0.00\\ [$\u20ac-407]"),
        "18%": (18, '0"%"'),
        "007": (7, "000"),
        "0.125": (0.125, "General"),
    }
    sheet = book["Now"]
    for number, (value, pattern) in enumerate(shown.values(), 2):
        sheet.append(["How much?", "Shared." if number == 2 else None, value])
        sheet.cell(number, 3).number_format = pattern
    sheet.merge_cells("B2:B4")
    book.save(tmp_path / "set.xlsx")
    rows = read(tmp_path / "set.xlsx")
    assert [gold for *_, (gold,) in rows] == list(shown)
    assert [context for _, _, context, *_ in rows] == ["Shared."] * 3 + [""] * 4
    assert caplog.text.count("only the sheet 'Now' is read, and not 'More'") == 1


def test_predictions_stay_with_their_rows_when_rows_without_images_are_skipped(bdog, tmp_path):
    row = {"question": "Q?", "choices": ["x", "y"], "answer": 1, "split": "test"}
    problems = {
        "1": row | {"image": None, "prediction": "A"},
        "2": row | {"image": "image.png", "prediction": "B"},
    }
    (tmp_path / "problems.json").write_text(json.dumps(problems))
    score = json.loads(bdog("score", tmp_path / "problems.json", "--json").out)
    assert (score["questions"], score["accuracy"]) == (1, 1)
