import csv
import json
import os
import subprocess
import sys

import pytest
from PIL import Image

from bdog_graph import Decision, ask_batch, resume
from tests.fakes.provider import Ended, agreeable, error
from tests.support import BDOG, bdog_process, needs, slow, wait_for, write_pictures

ASKED = ("--question", "Which force?", "--choice", "push", "--choice", "pull")


@pytest.fixture
def photos(tmp_path):
    return write_pictures(tmp_path / "photos", 3)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "answers.csv"


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def column(path, name):
    return [row[name] for row in rows_of(path)]


def test_a_folder_gives_one_row_for_each_picture(bdog, provider, photos, out):
    (photos / "día 2").mkdir()
    Image.new("RGB", (9, 9)).save(photos / "día 2" / "no extension", "PNG")
    Image.new("RGB", (9, 9)).save(photos / "10.JPG")
    (photos / "cut.png").write_bytes((photos / "0.png").read_bytes()[:40])
    for other in ("notes.txt", "._0.png", "Thumbs.db"):
        (photos / other).write_text("not a picture")
    ran = bdog("batch", photos, *ASKED, "--out", out)
    rows = {row["file"]: row for row in rows_of(out)}
    assert list(rows) == ["0.png", "1.png", "2.png", "10.JPG", "cut.png", "día 2/no extension"]
    assert out.read_bytes().startswith(b"\xef\xbb\xbffile,answer,confidence,assurance,status,")
    assert (rows["1.png"]["answer"], rows["1.png"]["status"]) == ("pull", "done")
    assert "wagon: colour = red" in rows["1.png"]["conclusion"]
    assert json.loads(bdog("show", rows["1.png"]["debate_id"], "--json").out)["answer"] == "B"
    assert (rows["cut.png"]["status"], rows["cut.png"]["answer"]) == ("failed", "")
    assert "cut.png" in rows["cut.png"]["error"]
    assert ran.code == 1
    assert "5 done, 1 failed" in ran.out
    assert "Skipped 3 files" in ran.out


def test_the_same_command_answers_only_what_is_new_changed_or_failed(bdog, provider, photos, out):
    command = ("batch", photos, *ASKED, "--out", out, "--method", "direct", "--concurrency", 1)
    provider.plan(answerer=[agreeable, error(400, "Not this one.")])
    assert bdog(*command).code == 1
    assert column(out, "status") == ["done", "failed", "done"]
    Image.new("RGB", (9, 9)).save(photos / "2.png")
    Image.new("RGB", (9, 8)).save(photos / "3.png")
    os.utime(photos / "0.png")
    assert bdog(*command).code == 0
    assert (column(out, "status"), provider.count) == (["done"] * 4, 6)
    (photos / "0.png").unlink()
    moved = photos.rename(photos.with_name("moved"))
    bdog("batch", moved, *command[2:], "--set", "timeout=9")
    assert (column(out, "file"), provider.count) == (["1.png", "2.png", "3.png"], 6)
    bdog("batch", moved, *command[2:], "--context", "On ice.")
    assert provider.count == 9


def test_a_budget_or_a_bad_key_leaves_rows_to_do(bdog, provider, photos, out, monkeypatch):
    command = ("batch", photos, *ASKED, "--out", out, "--concurrency", 1, "--set", "tools=none")
    stopped = bdog(*command, "--budget-tokens", 700)
    assert (stopped.code, column(out, "status")) == (0, ["done", "unfinished", "unfinished"])
    assert "budget" in stopped.err
    bdog(*command, "--budget-tokens", 700)
    assert provider.count == 6
    with monkeypatch.context() as changed:
        changed.setenv("OPENAI_API_KEY", "wrong-key")
        assert bdog(*command).code == 1
    assert (provider.count, column(out, "status")[1:]) == (7, ["unfinished"] * 2)
    assert (bdog(*command).code, provider.count) == (0, 13)


def test_doubtful_rows_wait_and_a_new_threshold_costs_nothing(bdog, provider, photos, out):
    votes = iter("BBB" + "BAB" + "ABA")
    provider.default = lambda seen: {"reasoning": "so", "answer": next(votes)}
    command = ("batch", photos, *ASKED, "--out", out, "--concurrency", 1)
    command += ("--method", "vote", "--set", "samples=3")
    bdog(*command)
    ran = bdog(*command, "--review", "unsure")
    assert column(out, "status") == ["done", "waiting", "waiting"]
    assert (column(out, "answer")[1:], column(out, "proposed")[1:]) == (["", ""], ["pull", "push"])
    assert column(out, "confidence") == ["0.9", "0.6", "0.6"]
    assert ran.out.splitlines()[-1].startswith("2 rows wait for review: run `bdog serve`")
    resume(column(out, "debate_id")[1], Decision(answer="push", reviewer="checker"))
    bdog(*command, "--review", "unsure", "--threshold", 0.6)
    assert column(out, "answer") == ["pull", "push", "push"]
    assert (column(out, "reviewer"), provider.count) == (["", "checker", ""], 9)


def test_rows_wait_for_as_long_as_the_table_asks_them(bdog, provider, photos, out):
    def waiting():
        return len(json.loads(bdog("list", "--status", "waiting", "--json").out))

    command = ("batch", photos, *ASKED, "--out", out, "--method", "direct")
    bdog(*command, "--review", "unsure")
    bdog(*command)
    assert (column(out, "status"), waiting()) == (["waiting"] * 3, 3)
    bdog(*command, "--context", "On ice.")
    assert waiting() == 3  # those of the new question, since a batch keeps its review
    bdog(*command)
    assert (waiting(), provider.count) == (3, 6)


@pytest.mark.parametrize("change", ["none", "own column", "other file"])
def test_what_a_new_table_would_lose_is_kept_in_a_copy(bdog, provider, photos, out, change):
    provider.default = {"answer": "=x"}
    command = ("batch", photos, "--question", "Q", "--out", out, "--method", "direct")
    bdog(*command)
    header, first, *rest = out.read_text().splitlines()
    if change == "own column":
        header, first = f"{header},note", f"{first},mine"
    if change == "other file":
        Image.new("RGB", (9, 9)).save(photos / "0.png")
    out.write_text(before := "\n".join([header, first, *rest]))
    ran = bdog(*command)
    copies = list(out.parent.glob("answers.*.csv"))
    assert [copy.read_text() for copy in copies] == ([] if change == "none" else [before])
    assert all(copy.name in ran.out for copy in copies)


def test_a_higher_token_limit_reaches_only_the_rows_that_lacked_it(bdog, provider, photos, out):
    command = ("batch", photos, *ASKED, "--out", out, "--method", "direct", "--concurrency", 1)
    provider.plan(answerer=[Ended("length")] * 3)
    assert bdog(*command).code == 1
    assert bdog(*command, "--set", "max_tokens=50000").code == 0
    assert [seen.max_tokens for seen in provider.seen[5:]] == [50000]


def test_columns_that_only_look_like_ours_are_data(bdog, provider, photos, out):
    (photos / "rows.csv").write_text("Photo\n,File,Photo,A,B,Options\n7,case 12,0.png,1,2,none\n")
    assert bdog("batch", photos / "rows.csv", *ASKED, "--out", out).code == 0
    (row,) = rows_of(out)
    assert (row["file"], row["answer"], row["input_File"]) == ("0.png", "pull", "case 12")
    assert (row["column_1"], row["A"], row["Options"]) == ("7", "1", "none")


TABLE = (
    "Survey;;;;\r\n\r\nSite;Image;Question;Choices;Answer\r\n"
    '007;0.png;=1+1?;"[""push"", ""pull""]";mine\r\n'
    "008;1.png;;;@x\r\n008;1.png;;;-5\r\n009;;;;\r\n010;gone.png;;;\r\n"
)


def test_a_table_keeps_its_other_columns(bdog, provider, photos, out):
    (photos / "sites.csv").write_text(TABLE, "utf-8-sig", newline="")
    bdog("batch", photos / "sites.csv", "--question", "What is it?", "--out", out)
    assert column(out, "Site") == ["007", "008", "008", "009", "010"]
    assert column(out, "answer") == ["pull", "a wagon", "a wagon", "", ""]
    assert column(out, "input_Answer")[:3] == ["mine", "'@x", "-5"]
    assert column(out, "Question")[0] == "'=1+1?"
    assert len(set(column(out, "debate_id")[:3])) == 2  # a repeated row costs nothing
    assert "row 7: it names no image" in column(out, "error")[3]
    assert "gone.png" in column(out, "error")[4]


@needs("openpyxl")
def test_text_stays_text_in_every_format(bdog, provider, photos, tmp_path):
    import openpyxl

    said = '=HYPERLINK("x") é'
    provider.default = {"answer": said}
    table = photos / "rows.jsonl"
    table.write_text(json.dumps({"image": "0.png", "question": "Q\x1b", "n": 10**17, "id": "007"}))
    for _ in range(2):  # its own file may be replaced
        for name in ("a.xlsx", "a.jsonl"):
            assert bdog("batch", table, "--method", "direct", "--out", tmp_path / name).code == 0
    header, row = openpyxl.load_workbook(tmp_path / "a.xlsx").active.rows
    cells = {title.value: cell for title, cell in zip(header, row, strict=True)}
    assert (cells["answer"].data_type, cells["answer"].value) == ("s", said)
    assert (cells["id"].value, cells["n"].value) == ("007", str(10**17))
    record = json.loads((tmp_path / "a.jsonl").read_text("utf-8"))
    assert (record["answer"], record["n"], provider.count) == (said, 10**17, 1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("photos --out a.csv", "--question"),
        ("photos --question Q --out a.txt", ".csv"),
        ("photos --question Q --out missing/a.csv", "Cannot write"),
        ("photos --question Q --out mine.csv", "would be lost"),
        ("mine.csv --question Q --out mine.csv", "would replace"),
        ("mine.csv --out a.csv", "no column 'question'"),
        ("photos/0.png --question Q --out a.csv", "one picture"),
        ("empty --question Q --out a.csv", "no pictures"),
        ("nowhere --question Q --out a.csv", "No such file"),
    ],
)
def test_a_mistake_is_named_before_any_call(bdog, provider, photos, monkeypatch, arguments, cause):
    monkeypatch.chdir(photos.parent)
    (photos.parent / "empty").mkdir()
    (photos.parent / "mine.csv").write_text("image\nphotos/0.png\n")
    ran = bdog("batch", *arguments.split())
    assert (ran.code, provider.count) == (2, 0)
    assert cause in ran.err
    assert (photos.parent / "mine.csv").read_text() == "image\nphotos/0.png\n"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@slow
def test_many_pictures_survive_a_kill_in_flat_memory(provider, tmp_path, out):
    photos = write_pictures(tmp_path / "many", 600, side=220)  # 145 KB each, 116 MB in base64
    provider.remember = False
    arguments = ["batch", photos, *ASKED, "--out", out, "--method", "direct"]

    def peak_after(calls, process):
        wait_for(lambda: provider.count >= calls or process.poll() is not None, 600)
        with open(f"/proc/{process.pid}/status") as status:
            return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1000

    with subprocess.Popen([*BDOG, *map(str, arguments)], stderr=subprocess.DEVNULL) as process:
        early, late = peak_after(100, process), peak_after(520, process)
        process.kill()
    assert late - early < 50  # megabytes. To hold on to those pictures would take 80
    assert provider.count < 600
    assert bdog_process(*arguments).returncode == 0
    assert column(out, "file") == [f"{number}.png" for number in range(600)]
    assert set(column(out, "status")) == {"done"}
    assert 600 <= provider.count <= 600 + 8  # those in flight


def test_what_had_no_effect_is_pointed_out(bdog, provider, photos, out):
    table = photos / "rows.csv"
    table.write_text('image,question,choises\n0.png,Which?,"[""push"", ""pull""]"\n')
    slipped = bdog("batch", table, "--out", out, "--threshold", 0.9)
    assert "asked as free text" in slipped.out
    assert "no effect without --review unsure" in slipped.err
    table.write_text(table.read_text().replace("choises", "choices"))
    mended = bdog("batch", table, "--out", out, "--threshold", 0.9, "--review", "unsure")
    assert "free text" not in mended.out
    assert "no effect" not in mended.err


def meanwhile(provider, change):
    provider.plan(answerer=[lambda seen: (change(), agreeable)[1]])
    return ("--method", "direct", "--concurrency", 1)


def test_files_that_change_midway_fail_alone(bdog, provider, photos, out):
    inner = write_pictures(photos / "more", 1, side=17)

    def change():
        (photos / "1.png").write_bytes((photos / "0.png").read_bytes())
        (inner / "0.png").unlink()
        inner.rmdir()

    assert bdog("batch", photos, *ASKED, "--out", out, *meanwhile(provider, change)).code == 1
    assert column(out, "status") == ["done", "failed", "done", "failed"]
    assert "changed or vanished" in column(out, "error")[3]


def test_a_sheet_that_is_saved_during_the_run_is_kept_as_a_copy(bdog, provider, photos, out):
    flags = meanwhile(provider, lambda: out.write_text("file,debate_id,my notes"))
    bdog("batch", photos, *ASKED, "--out", out, *flags)
    (copy,) = out.parent.glob("answers.*-*.csv")
    assert (copy.read_text(), len(rows_of(out))) == ("file,debate_id,my notes", 3)


def test_a_private_sheet_behind_a_link_stays_so(bdog, provider, photos, out):
    real = out.with_name("real.csv")
    real.touch(0o600)
    out.symlink_to(real)
    bdog("batch", photos, *ASKED, "--out", out, "--method", "direct")
    assert (out.is_symlink(), real.stat().st_mode & 0o777, len(rows_of(real))) == (True, 0o600, 3)


def test_every_skipped_file_can_be_found(bdog, provider, photos, out):
    for number in range(25):
        (photos / f"{number}.doc").write_text("words")
    assert (
        "answers.skipped.txt"
        in bdog("batch", photos, *ASKED, "--out", out, "--method", "direct").out
    )
    assert len(out.with_suffix(".skipped.txt").read_text().split()) == 25


def test_python_is_told_of_skipped_files_too(provider, photos, out, caplog):
    (photos / "notes.doc").write_text("words")
    ask_batch(photos, "Which?", out=out, method="direct")
    assert "skipped: notes.doc" in caplog.text
