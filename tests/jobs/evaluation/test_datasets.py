import base64
import csv
import json

import pytest

from bdog_graph import BdogError
from bdog_graph.base.answers import ROOT
from bdog_graph.documents.loading import load_file
from bdog_graph.jobs.evaluation.dataset import Dataset
from tests.parquet import cache_download, write_parquet
from tests.support import needs, noise_png

HEADER = ["id", "question", "hint", "A", "B", "C", "D", "answer"]
TABLE = [
    ["1", 'Which, "exactly"?', "Line one.\nLine two.", "None", "NA", "null", "007", "B"],
    ["2", "=Who; when?", "", "café", "tea", "milk", "", "C"],
]
EXPECTED = [
    ("1", 'Which, "exactly"?', "Line one.\nLine two.", ["None", "NA", "null", "007"], ["B"]),
    ("2", "=Who; when?", "", ["café", "tea", "milk"], ["C"]),
]
PNG = noise_png(16)


def load(path, split=None):
    dataset = Dataset(str(path), split)
    return dataset, list(dataset.checked_rows())


def read(path):
    return [
        (r.id, r.question.text, r.question.context, r.question.choices, r.gold[ROOT])
        for r in load(path)[1]
    ]


def write_csv(path, rows, encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def write_jsonl(tmp_path, *rows):
    (tmp_path / "set.jsonl").write_text("\n".join(json.dumps(row) for row in rows))
    return tmp_path / "set.jsonl"


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ([HEADER, *TABLE], {}),
        ([HEADER, *TABLE], {"delimiter": ";", "encoding": "utf-8-sig"}),
        ([HEADER, *TABLE], {"delimiter": "\t", "lineterminator": "\n"}),
        ([[f" {name.upper()}" for name in HEADER], *TABLE], {"quoting": csv.QUOTE_ALL}),
        ([["My questions"], [], HEADER, TABLE[0], [""] * 8, [], TABLE[1]], {}),
        ([HEADER, [*TABLE[0][:-1], "b"], [*TABLE[1][:-2], "nan", "Milk"]], {}),
        ([HEADER, [*TABLE[0][:-1], "1"], [*TABLE[1][:-1], "2"]], {}),
    ],
)
def test_a_csv_as_people_save_it(tmp_path, rows, options):
    assert read(write_csv(tmp_path / "set.csv", rows, **options)) == EXPECTED


@needs("openpyxl")
def test_a_workbook(tmp_path):
    import openpyxl

    book = openpyxl.Workbook()
    sheet = book.create_sheet("after a cover sheet")
    for row in (["Title"], HEADER, [1, *TABLE[0][1:]], [2.0, *TABLE[1][1:]]):
        sheet.append(row)
    sheet["B4"].data_type = "s"
    book.save(tmp_path / "set.xlsx")
    assert read(tmp_path / "set.xlsx") == EXPECTED


def test_a_tsv_with_large_images_and_rotations_that_refer_to_them(tmp_path):
    big = noise_png()
    rows = [
        [1_000_007, "Q?", "y", "x", "B", "7"],
        [7, "Q?", "x", "y", "A", base64.b64encode(big).decode()],
    ]
    header = ["index", "question", "A", "B", "answer", "image"]
    dataset, rows = load(write_csv(tmp_path / "set.tsv", [header, *rows], delimiter="\t"))
    assert [(row.rotation_of, dataset.images(row)) for row in rows] == [("7", [big]), (None, [big])]


def test_scienceqas_folder_gives_a_splits_image_questions_and_never_the_solution(tmp_path):
    row = {
        "question": "Q?",
        "choices": ["1", "0"],
        "answer": 1,
        "solution": "SECRET",
        "grade": "grade7",
    }
    problems = {
        "5": row | {"image": "image.png", "split": "test"},
        "6": row | {"image": None, "split": "test"},
        "7": row | {"image": "image.png", "split": "val"},
    }
    (tmp_path / "problems.json").write_text(json.dumps(problems))
    (tmp_path / "images/test/5").mkdir(parents=True)
    (tmp_path / "images/test/5/image.png").write_bytes(PNG)
    dataset, (only,) = load(tmp_path)
    assert (only.id, only.gold[ROOT], only.categories) == ("5", ["B"], {"grade": "G7-12"})
    assert "SECRET" not in repr(only)
    assert load_file(*dataset.images(only))[0]
    assert [row.id for row in load(tmp_path, "dev")[1]] == ["7"]


@needs("pyarrow")
def test_mmmus_numbered_images_and_options_in_one_cell(tmp_path):
    image = {"bytes": PNG, "path": "a.png"}
    common = {"question": "<image 1> or <image 2>?", "image_1": image, "image_3": None}
    rows = [
        common | {"id": "a", "image_2": image, "options": "['$6', \"it's 7\"]", "answer": "B"},
        common | {"id": "b", "image_2": None, "options": "[]", "answer": "['24/7', '3.429']"},
    ]
    first, second = load(write_parquet(tmp_path / "set.parquet", rows))[1]
    assert (first.images, first.question.choices, first.gold[ROOT]) == (
        [PNG, PNG],
        ["$6", "it's 7"],
        ["B"],
    )
    assert (second.images, second.question.choices, second.gold[ROOT]) == (
        [PNG],
        [],
        ["24/7", "3.429"],
    )


@needs("pyarrow", "huggingface_hub")
def test_a_hub_name_reads_the_downloaded_split(tmp_path, monkeypatch):
    row = {"question": "Q?", "choices": ["x", "y"], "answer": 0}
    rows = [row | {"image": None}, row | {"image": {"bytes": PNG, "path": None}}]
    cache_download(tmp_path, "derek-thomas/ScienceQA", "data/validation", rows, monkeypatch)
    assert [(row.id, row.gold[ROOT]) for row in load("scienceqa", "dev")[1]] == [("2", ["A"])]
    with pytest.raises(BdogError, match="Cannot download lmms-lab/MMBench"):
        load("mmbench")


ROW = {"id": "1", "question": "Q?", "choices": ["x", "y"], "answer": "A"}


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ({}, "id '1' is also at line 1"),
        ({"id": 2, "answer": "C"}, "'C' is not a letter from A to B"),
        ({"id": 2, "answer": None}, "no gold answer"),
        ({"id": 2, "choices": None, "A": "x", "B": "y", "D": "z"}, "no column for option C"),
        ({"id": 2, "choices": ["1", "2"], "answer": 1}, "could mean option A or B"),
        ({"id": 2, "choices": ["x", "", "z"]}, "Choice B is empty"),
        ({"id": 2, "choices": "x, y"}, "as a list"),
        ({"id": 2, "question": ""}, "question is empty"),
    ],
)
def test_a_bad_row_is_named(tmp_path, second, cause):
    with pytest.raises(BdogError, match=rf"set\.jsonl, line 2: .*{cause}"):
        load(write_jsonl(tmp_path, ROW, ROW | second))


def test_a_letter_that_is_also_an_option_is_read_as_the_other_answers_are(tmp_path):
    both = ROW | {"id": "2", "choices": ["B", "A"]}
    assert load(write_jsonl(tmp_path, ROW, both))[1][1].gold[ROOT] == ["A"]
    by_text = ROW | {"id": "3", "answer": "y"}
    assert load(write_jsonl(tmp_path, by_text, both))[1][1].gold[ROOT] == ["B"]
    with pytest.raises(BdogError, match=r"line 3: .*could mean"):
        load(write_jsonl(tmp_path, ROW, by_text, both))
    numbers = ROW | {"choices": ["1", "2", "3", "6"], "answer": "3"}
    assert load(write_jsonl(tmp_path, by_text, numbers))[1][1].gold[ROOT] == ["C"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"prompt,answer\nQ?,x\n", "no header row with 'question'"),
        (b"question,first,second,answer\nQ?,x,y,A\n", "no row has options"),
        (b"question,answer\nQ, then?,x\n", "row 2 has more cells"),
        (b'question,answer\n"Q?,x\nR?,y\n', "check its quotes"),
        ("question,answer\nCafé?,x\n".encode("cp1252"), "not UTF-8"),
        (b"question,answer\n", "no questions"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "set.csv").write_bytes(content)
    with pytest.raises(BdogError, match=cause):
        load(tmp_path / "set.csv")
