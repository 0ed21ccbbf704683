"""Input past each limit is refused, in a process that has little memory and time."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from bdog_graph import BdogError, Blueprint, ask, check, limits
from tests.documents import pdf_of
from tests.support import ROOT, bdog_process

# By the tests of images, uploads and tools.
CHECKED_ELSEWHERE = {
    "MAX_SENT_BYTES",
    "MAX_IMAGE_EDGE",
    "MAX_REQUEST_BYTES",
    "MAX_UPLOADED_FILES",
    "MAX_UPLOADED_BYTES",
    "MAX_FINDINGS",
    "MAX_CLOSE_UPS",
    "MAX_PLACES",
    "MAX_TOOL_CALLS",
    "MAX_TILES",
    "MAX_CELLS_AT_ONCE",
    *("MAX_PROGRAM_LENGTH", "MAX_PROGRAM_SECONDS", "MAX_PROGRAM_MEMORY", "MAX_MARKS"),
    "MAX_TOOL_OUTPUT",
    "MAX_TRAINING_FILES",
    "MAX_PAGE_SECONDS",
    "MAX_PDF_SECONDS",
    "MAX_PDF_MEMORY",
}
MEMORY, PROCESSOR_SECONDS = 800_000_000, 40


def past_each_limit(folder):
    """By limit, something to call, which must be refused with the limit's number."""
    from bdog_graph.jobs.spreadsheets.reading import read_table
    from bdog_graph.review.decision import read_decision

    def table_of(columns):
        return {"lines": {"question": "Q", "columns": columns}}

    def sparse(name):
        with (folder / name).open("wb") as file:
            file.truncate(4 * MEMORY)
        return folder / name

    small = io.BytesIO()
    Image.new("RGB", (1, 1)).save(small, "PNG")
    deep = limits.MAX_JSON_DEPTH + 1
    long_name = {"op": "add", "entity": "x" * (limits.MAX_NAME_LENGTH + 1)}
    long_reason = {"op": "add", "entity": "x", "reason": "x" * (limits.MAX_TEXT_LENGTH + 1)}
    many_edits = [{"op": "add", "entity": "x"}] * (limits.MAX_EDITS + 1)
    (folder / "shots.jsonl").write_text('{"question": "Q", "answer": "A"}\n' * 17)
    return {
        "MAX_IMAGE_BYTES": lambda: ask("Q", sparse("huge.png")),
        "MAX_IMAGE_PIXELS": lambda: ask("Q", folder / "bomb.png"),
        "MAX_IMAGES": lambda: ask("Q", [small.getvalue()] * 100_000),
        "MAX_PAGES": lambda: ask("Q", pdf_of(*[""] * 20_000)),
        "MAX_PAGES_AT_ONCE": lambda: ask("Q", pdf_of(*[""] * 500), method="direct"),
        "MAX_COLUMNS": lambda: ask(form=table_of(dict.fromkeys(map(str, range(100_000)), "Q"))),
        "MAX_ROWS": lambda: check(
            small.getvalue(), form=table_of({"a": "Q"}), answers={"lines": [{}] * 1_000_000}
        ),
        "MAX_ANSWER_LENGTH": lambda: check("a.png", form={"a": "Q"}, answers={"a": "x" * 10**6}),
        "MAX_FIELDS": lambda: ask(form={f"field {n}": "Q" for n in range(100_000)}),
        "MAX_FORMULA_PARTS": lambda: ask(
            form={"a": {"question": "Q", "type": "number", "rule": "a == 1" + "+1" * 300}}
        ),
        "MAX_CHOICES": lambda: ask("Q", choices=list(map(str, range(100_000)))),
        "MAX_QUESTION_LENGTH": lambda: ask("Q", context="x" * 50_000_000),
        "MAX_FILE_LENGTH": lambda: Blueprint.from_text("[" + "1," * 20_000_000),
        "MAX_JSON_DEPTH": lambda: Blueprint.from_text('{"a":' * deep * 2000),
        "MAX_NAME_LENGTH": lambda: read_decision({"edits": [long_name]}, ""),
        "MAX_TEXT_LENGTH": lambda: read_decision({"edits": [long_reason]}, ""),
        "MAX_EDITS": lambda: read_decision({"edits": many_edits}, ""),
        "MAX_ROUNDS": lambda: ask("Q", rounds=10**9),
        "MAX_DEBATERS": lambda: ask("Q", debaters=10**9),
        "MAX_ENTITIES": lambda: ask("Q", max_entities=10**9),
        "MAX_SAMPLES": lambda: ask("Q", samples=10**9),
        "MAX_TOOLS": lambda: ask("Q", tools=[f"{n}.py:find" for n in range(limits.MAX_TOOLS + 1)]),
        "MAX_EXAMPLES": lambda: ask("Q", examples=str(folder / "shots.jsonl")),
        "MAX_ROW_LENGTH": lambda: next(read_table(sparse("huge.csv"))),
    }


def spellings(limit):
    value = getattr(limits, limit)
    return [str(value), f"{value:,}", *([f"{value // 10**6} "] if value > 10**6 else [])]


def test_each_limit_is_refused_quickly_and_by_its_number(provider, tmp_path):
    resource = pytest.importorskip("resource")

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (PROCESSOR_SECONDS, PROCESSOR_SECONDS))

    Image.new("1", (20_000, 20_000)).save(tmp_path / "bomb.png")  # 1.6 GB as a picture
    command = [sys.executable, "-m", "tests.test_limits", tmp_path]
    lean = os.environ | {"OMP_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2"}
    ran = subprocess.run(
        command, cwd=ROOT, env=lean, preexec_fn=cap, capture_output=True, text=True, check=False
    )
    assert ran.returncode == 0, ran.stderr[-2000:]
    messages = json.loads(ran.stdout)
    assert set(messages) == {name for name in vars(limits) if "MAX" in name} - CHECKED_ELSEWHERE
    for limit, message in messages.items():
        assert len(message) < 300
        assert any(number in message for number in spellings(limit)), message
    assert provider.count == 0


def test_the_largest_transparent_picture_is_answered_or_refused_in_1_gb(provider, tmp_path):
    resource = pytest.importorskip("resource")
    Image.new("1", (10_950, 10_950)).save(tmp_path / "clear.png", transparency=0)
    ran = bdog_process(
        *("ask", "Q", "--image", tmp_path / "clear.png", "--method", "direct"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9)),
    )
    assert "Traceback" not in ran.stderr
    assert (ran.returncode, "not enough memory" in ran.stderr) in ((0, False), (2, True))


def test_the_manual_states_each_limit():
    page = (ROOT / "docs/limits.md").read_text()
    for limit in (name for name in vars(limits) if "MAX" in name):
        assert any(number in page for number in spellings(limit)), limit


if __name__ == "__main__":
    refusals = {}
    for name, attempt in past_each_limit(Path(sys.argv[1])).items():
        try:
            attempt()
        except BdogError as error:
            refusals[name] = error.message
    print(json.dumps(refusals))
