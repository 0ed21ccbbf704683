import csv
import io
import json
import subprocess
import time

import pytest

from tests.fakes.langsmith import FakeLangSmith
from tests.fakes.provider import Ended, agreeable, error, sets
from tests.support import BDOG, needs, wait_for

PAPERS = ("--set", "tools=none")  # whose debates take four calls


@pytest.fixture
def data(tmp_path, picture):
    """Six questions. The fake answers B, which is right for the first four."""
    rows = [
        {"id": f"q{n}", "question": f"=Q{n}?", "choices": ["x", "y"], "answer": gold}
        | {"image": picture.name, "subject": "odd" if n % 2 else "even"}
        for n, gold in enumerate("BBBBAA")
    ]
    (tmp_path / "set.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return tmp_path / "set.jsonl"


@pytest.fixture
def evaluate(bdog, provider, data, tmp_path):
    def run(*options, out="run"):
        ran = bdog("eval", data, "--out", tmp_path / out, "--json", *PAPERS, *options)
        ran.scores = ran.out and json.loads(ran.out)["methods"]
        return ran

    return run


def test_scores_costs_and_the_papers_analyses(evaluate, provider, bdog, data, tmp_path):
    def model(seen):
        disputed = "=Q4?" in seen.text or "=Q5?" in seen.text
        if seen.role == "opponent" and disputed:
            return sets("wagon", "colour", "blue")
        if seen.role == "moderator" and "yours to rule on" in seen.text:
            return {"keep_1": False, "keep_2": True, "answer": "B"}
        if seen.role == "moderator" and (disputed or "=Q0?" in seen.text):
            return {"answer": "A"}
        return agreeable(seen)

    provider.default = model
    direct, debate = evaluate().scores.values()
    assert (direct["accuracy"], direct["tokens_per_question"], direct["circular_accuracy"]) == (
        4 / 6,
        120,
        None,
    )
    assert debate["against_direct"] == {"questions": 6, "fixed": 2, "broken": 1, "p_value": 1}
    assert (debate["calls_per_question"], debate["stop_reasons"]) == (5, {"agreement": 6})
    assert debate["categories"]["subject"]["odd"]["accuracy"] == 1
    first, second = debate["by_round"]
    assert [(each["debates"], each["accuracy"]) for each in (first, second)] == [
        (6, 3 / 6),
        (2, 5 / 6),
    ]
    assert first["within"] == first["between"] == {"update": 2 / 6, "add": 0, "prune": 0}
    assert "83.3 (43.6-97.0)" in bdog("eval", data, "--out", tmp_path / "run", *PAPERS).out
    assert provider.count == 36


def test_a_failure_counts_as_wrong_and_only_it_is_retried(
    evaluate, provider, data, tmp_path, picture
):
    data.write_text(data.read_text().replace(json.dumps(picture.name), '"late.png"', 1))
    provider.plan(moderator=[Ended("refusal")])
    (first,) = evaluate("--method", "bdog", "--concurrency", 1).scores.values()
    assert (first["accuracy"], first["unanswered_by_cause"]) == (2 / 6, {"image": 1, "refused": 1})
    (tmp_path / "late.png").write_bytes(picture.read_bytes())
    (second,) = evaluate("--method", "bdog").scores.values()
    assert (second["accuracy"], second["unanswered"], second["tokens_per_question"]) == (
        4 / 6,
        0,
        500,  # the refusal was paid for too
    )
    assert provider.count == 25


def test_a_killed_run_goes_on_and_repeats_only_the_call_in_flight(
    evaluate, provider, data, tmp_path
):
    provider.plan(opponent=[agreeable, provider.hang])
    options = ["--method", "bdog", "--concurrency", "1", *PAPERS]
    with subprocess.Popen([*BDOG, "eval", data, "--out", tmp_path / "run", *options]) as process:
        wait_for(lambda: provider.count == 7)
        assert "running elsewhere" in evaluate(*options).err
        process.kill()
    with (tmp_path / "run/outcomes.jsonl").open("a") as outcomes:
        outcomes.write('{"id": "q1", "meth')
    score = evaluate(*options).scores["bdog"]
    assert (score["questions"], score["calls_per_question"], provider.count) == (6, 4, 25)


def test_a_run_can_grow_but_nothing_else_may_change(evaluate, provider, data, tmp_path, picture):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/answer.txt").write_text("Answer.")
    same = ("--method", "direct", "--set", f"prompts={tmp_path / 'mine'}")
    evaluate(*same, "--limit", 2)
    assert (
        evaluate(*same, "--method", "cot", "--set", "timeout=9").scores["direct"]["questions"] == 6
    )
    assert evaluate(*same, "--limit", 2).scores["direct"]["questions"] == 6
    assert "rounds was 3 and is now 2" in evaluate(*same, "--rounds", 2).err
    assert "model was" in evaluate(*same[2:], "--method", "vote", "--model", "openai:x").err
    changes = [
        (tmp_path / "mine/answer.txt", b"Answer!", "prompts"),
        (data, data.read_bytes().replace(b"Q3", b"Q9"), "data has changed at question q3"),
        (picture, picture.read_bytes() + b"!", "image of question q0"),
    ]
    for path, content, cause in changes:
        before = path.read_bytes()
        path.write_bytes(content)
        refused = evaluate(*same)
        assert (refused.code, cause in refused.err) == (2, True)
        path.write_bytes(before)
    assert provider.count == 12


def test_more_patience_reaches_the_rows_that_failed(evaluate, provider):
    options = ("--method", "direct", "--limit", 1, "--set")
    provider.plan(answerer=[error(500, "down")] * 3)
    assert evaluate(*options, "attempts=1").scores["direct"]["unanswered"] == 1
    assert evaluate(*options, "attempts=3").scores["direct"]["unanswered"] == 0


def test_a_bad_key_stops_the_run_and_fails_no_row(evaluate, provider):
    provider.default = error(401, "no")
    ran = evaluate("--concurrency", 1)
    assert (ran.code, provider.count, "OPENAI_API_KEY" in ran.err) == (1, 1, True)
    assert [(score["unanswered"], score["pending"]) for score in ran.scores.values()] == [
        (0, 6)
    ] * 2


def test_a_mistyped_model_does_not_use_up_the_folder(evaluate):
    assert evaluate("--model", "openai:no-such-model").code == 1
    assert evaluate("--model", "openai:right").scores["bdog"]["accuracy"] == 4 / 6


def test_a_budget_stops_cleanly_and_holds_across_runs(evaluate, provider):
    options = ("--method", "bdog", "--concurrency", 1)
    for _ in range(2):
        ran = evaluate(*options, "--budget-tokens", 700)
        assert (ran.code, ran.scores["bdog"]["pending"], provider.count) == (0, 5, 6)
    assert "$0.001 is spent" in evaluate(*options, "--budget-usd", 0.001).err
    assert (evaluate(*options).scores["bdog"]["pending"], provider.count) == (0, 24)
    assert (
        "no list price" in evaluate("--budget-usd", 1, "--model", "openai:unknown", out="other").err
    )


def test_the_rate_limit_spaces_calls(evaluate, provider):
    times = []
    provider.default = lambda seen: times.append(time.monotonic()) or agreeable(seen)
    started = time.monotonic()
    evaluate("--method", "direct", "--rate", 240)
    assert (len(times), max(times) - started >= 5 * 0.25) == (6, True)


def test_ready_made_blueprints_are_joined_by_id(evaluate, provider, tmp_path):
    graphs = {
        "q5": {"kg": '```json\n{"objects": ["five"]}\n```'},
        "q0": {"nodes": ["zero"]},
        "q1": "Prose.",
    }
    (tmp_path / "graphs.json").write_text(json.dumps(graphs))
    score = evaluate("--method", "graph-only", "--blueprints", tmp_path / "graphs.json").scores[
        "graph-only"
    ]
    assert {source: rate["questions"] for source, rate in score["by_blueprint"].items()} == {
        "graphs.json": 2,
        "the model's own (none in the file)": 3,
        "the model's own (unreadable in the file)": 1,
    }
    assert ["=Q5?" in prompt for prompt in provider.prompts("moderator") if "five" in prompt] == [
        True
    ]
    for content, cause in (('["by", "position"]', "never by position"), ('{"7": {}}', "No id in")):
        (tmp_path / "graphs.json").write_text(content)
        assert cause in evaluate("--blueprints", tmp_path / "graphs.json", out="other").err


def test_a_method_can_have_settings_of_its_own(evaluate):
    scores = evaluate("--method", "vote,samples=2", "--method", "vote", "--limit", 1).scores
    assert {name: score["calls_per_question"] for name, score in scores.items()} == {
        "vote,samples=2": 2,
        "vote": 5,
    }


def test_runs_are_compared_in_pairs(evaluate, provider, bdog, tmp_path):
    evaluate("--method", "direct")
    provider.default = {"answer": "A"}
    evaluate("--method", "direct", "--model", "openai:m_2", "--limit", 5, out="other")
    folders = (tmp_path / "run", tmp_path / "other")
    _, row = csv.DictReader(io.StringIO(bdog("compare", *folders, "--format", "csv").out))
    assert (row["Settings"], row["N"], row["Fixed"], row["Broken"], row["p"]) == (
        "model=openai:m_2",
        "5",
        "1",
        "4",
        "0.375",
    )
    latex = bdog("compare", *folders, "--format", "latex").out
    assert (r"m\_2" in latex, r"Accuracy \%" in latex) == (True, True)
    assert "Paired tests" in bdog("compare", *folders).out
    assert "not an evaluation" in bdog("compare", tmp_path).err


@needs("openpyxl")
def test_an_exported_run_scores_the_same_and_holds_no_formula(evaluate, provider, bdog, tmp_path):
    import openpyxl

    provider.plan(answerer=[Ended("refusal")])
    ran = evaluate("--method", "direct", "--concurrency", 1).scores["direct"]
    assert bdog("export", tmp_path / "run", "--out", tmp_path / "out.xlsx").code == 0
    scored = json.loads(bdog("score", tmp_path / "out.xlsx", "--json").out)
    assert (scored["accuracy"], scored["unanswered"]) == (ran["accuracy"], 1) == (0.5, 1)
    cell = openpyxl.load_workbook(tmp_path / "out.xlsx").active["B2"]
    assert (cell.value, cell.data_type) == ("=Q0?", "s")


def test_an_experiment_is_recorded_for_each_method(evaluate, monkeypatch):
    assert "LANGSMITH_API_KEY" in evaluate("--experiment").err
    with FakeLangSmith() as smith:
        for name, value in smith.environment().items():
            monkeypatch.setenv(name, value)
        assert evaluate("--experiment").code == 0
    direct, debate = smith.experiments
    assert [row["row_id"] for row in direct["results"]] == [
        row["row_id"] for row in debate["results"]
    ]
    assert [row["evaluation_scores"][0]["score"] for row in debate["results"]] == [1, 1, 1, 1, 0, 0]
    assert b"base64" not in smith.received


def test_a_data_set_whose_pictures_are_not_found_says_so(evaluate, data):
    assert "only text" not in evaluate("--method", "direct").err
    data.write_text(data.read_text().replace('"image"', '"screenshot"'))
    assert "the model sees only text" in evaluate("--method", "direct", out="blind").err
