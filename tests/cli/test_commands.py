import json
import sqlite3
import subprocess
import sys

import pytest
from typer.main import get_command

from bdog_graph.apps.cli import app
from bdog_graph.base.result import VERSION
from bdog_graph.base.settings import METHODS
from tests.fakes.provider import error, sets
from tests.verification.test_witnesses import BILL

CHOICES = ("--choice", "push", "--choice", "pull")


def test_ask_shows_edits_then_the_answer_evidence_stop_and_cost(bdog, provider, picture):
    provider.plan(proponent=[sets("wagon", "colour", "blue", "blue paint")])
    ran = bdog("ask", "Which force?", "--image", picture, *CHOICES)
    assert ran.code == 0
    assert "Model: openai:gpt-5.4-mini" in ran.err
    assert "~ wagon: colour = blue (was red)" in ran.err
    for expected in (
        "Answer: B. pull",
        '"blue paint" (Proponent 1, in round 1)',
        "sides agreed",
        "$0.0",
    ):
        assert expected in ran.out


def test_a_turn_explains_its_signs_and_spells_out_its_option(bdog, provider):
    provider.plan(proponent=[sets("wagon", "colour", "blue")])
    said = " ".join(bdog("ask", "Which force?", *CHOICES).err.split())
    assert "Round 1, proponent 1 (~ changed) ~ wagon" in said
    assert "Round 1, opponent 1 no edits answers B. pull" in said


def test_every_command_option_and_argument_has_help(bdog):
    commands = get_command(app).commands
    assert not [
        (name, each.name)
        for name, command in commands.items()
        for each in command.params
        if not each.help
    ]
    assert "..." not in bdog("--help").out.partition("Commands:")[2]
    helps = {each.name: each.help for each in commands["ask"].params}
    assert all(name in helps["method"] for name in METHODS)
    assert all(point in helps["review"] for point in METHODS["bdog"])


def test_version(bdog):
    ran = bdog("--version")
    assert (ran.code, ran.out) == (0, f"bdog {VERSION}\n")


def test_json_follows_the_contract_and_show_repeats_it(bdog, provider):
    result = json.loads(bdog("ask", "Which?", *CHOICES, "--set", "tolerance=2", "--json").out)
    promised = """format id status method question settings version prompts_hash answer answer_text
        confidence stop_reason review error blueprint conclusion rounds usage"""
    assert result.keys() >= set(promised.split())
    assert result["usage"].keys() == {"calls", "input_tokens", "output_tokens", "cost", "seconds"}
    assert result["settings"]["tolerance"] == 2
    assert json.loads(bdog("show", result["id"][:8], "--json").out) == result


def test_options_become_settings_and_win_over_set(bdog, provider):
    flags = "--seed 0 --rounds 2 --review deadlock --review unsure --threshold 0 --json"
    ran = bdog("ask", "Which?", *flags.split(), "--set", "rounds=4", "--set", "cache=true")
    settings = json.loads(ran.out)["settings"]
    assert [settings[name] for name in ("seed", "rounds", "threshold", "cache")] == [0, 2, 0, True]
    assert set(settings["review"]) == {"deadlock", "unsure"}


def test_check_shows_each_fields_assurance(bdog, tmp_path):
    (bill := tmp_path / "bill.pdf").write_bytes(BILL)
    (form := tmp_path / "form.yaml").write_text("total: {question: How much, type: number}")
    (answers := tmp_path / "answers.json").write_text(
        '{"total": {"text": "20.00", "label": "Total"}}'
    )
    ran = bdog("check", bill, "--form", form, "--answers", answers)
    assert "total: 20.00  (disputed, confidence 50%" in ran.out


def test_failed_debates_are_listed_and_resumed_together(bdog, provider):
    provider.plan(moderator=[error(500, "down")] * 2)
    assert [bdog("ask", "Why?", "--set", "attempts=1", "--id", name).code for name in "abc"] == [
        1,
        1,
        0,
    ]
    listed = json.loads(bdog("list", "--status", "failed", "--json").out)
    assert [(each["id"], each["error"]["kind"]) for each in listed] == [
        ("b", "unavailable"),
        ("a", "unavailable"),
    ]
    assert bdog("resume", "--failed").code == 0
    assert bdog("list").out.count("done") == 3
    assert provider.count == 17


def test_delete_removes_an_image_with_its_last_debate(bdog, provider, picture, home):
    for name in "ab":
        bdog("ask", "Why?", "--image", picture, "--id", name)
    images = sqlite3.connect(home / "images.sqlite")
    for name, left in (("a", 1), ("b", 0)):
        assert bdog("delete", name).code == 0
        assert bdog("show", name).code == 2
        assert images.execute(
            "SELECT count(*) FROM store WHERE prefix GLOB 'bdog.images.*'"
        ).fetchone() == (left,)
    images.close()


def test_markup_and_escapes_stay_text(bdog, provider):
    nasty = "[red]x[/red] \x1b[2J :smile:"
    provider.plan(
        proponent=[sets("wagon", "colour", nasty, nasty)],
        moderator=[{"answer": nasty, "reasoning": nasty}],
    )
    for ran in (bdog("ask", nasty, "--id", "a"), bdog("show", "a"), bdog("list")):
        assert "[red]x[/red]" in ran.out
        assert "\x1b" not in ran.out + ran.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ask", " "], "question is empty"),
        (["ask", "Why?", "--image", "gone.png"], "gone.png: No such file"),
        (["ask", "Why?", "--image", "~gone.png"], "No such file"),
        (["ask", "Why?", "--image", "data:image/png;base64,AA…"], "not valid base64"),
        (["ask", "Why?", "--choice", "only"], "at least two"),
        (["ask", "Why?", *["--choice", "x"] * 27], "at most 26"),
        (["ask", "Why?", "--rounds", "0"], "rounds: Input should be greater"),
        (["ask", "Why?", "--set", "colour=red"], "colour: unknown name"),
        (["ask", "Why?", "--set", "colour"], "KEY=VALUE"),
        (["ask", "Why?", "--method", "guess"], "no method 'guess'"),
        (["ask", "Why?", "--blueprint", "gone.json"], "gone.json"),
        (["resume", "nothing"], "no debate 'nothing'"),
        (["resume"], "--failed"),
    ],
)
def test_bad_input_gets_one_line_before_any_call(bdog, provider, arguments, cause):
    ran = bdog(*arguments)
    assert (ran.code, ran.out, provider.count) == (2, "", 0)
    assert ran.err.count("\n") == 1
    assert cause in ran.err


def test_a_missing_key_or_extra_gets_one_line(bdog, monkeypatch):
    ran = bdog("ask", "Why?", "--model", "openai:gpt-5.4")
    assert (ran.code, ran.err) == (2, "Error: openai:gpt-5.4 needs a key. Set OPENAI_API_KEY.\n")
    monkeypatch.setitem(sys.modules, "llguidance", None)
    ran = bdog("ask", "Why?")
    assert (ran.code, ran.err.count("\n")) == (2, 1)
    assert "pip install '.[local]'" in ran.err


def test_an_id_in_use_is_refused(bdog, provider):
    assert [bdog("ask", "Why?", "--id", "a").code for _ in range(2)] == [0, 2]
    assert provider.count == 5


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "bdog_graph.apps.cli", "--help"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip().split(".")[0] for line in ran.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {
        "torch",
        "transformers",
        "openai",
        "google",
        "langchain_core",
        "langgraph",
    }


@pytest.mark.parametrize("listed_as", ["entities", "objects"])
def test_a_blueprint_with_an_overlong_name_is_refused(bdog, provider, tmp_path, listed_as):
    (tmp_path / "graph.json").write_text(json.dumps({listed_as: [{"name": "x" * 201}]}))
    ran = bdog("ask", "Why?", "--blueprint", tmp_path / "graph.json")
    assert (ran.code, "200 characters" in ran.err) == (2, True)
