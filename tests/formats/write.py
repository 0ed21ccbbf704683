"""Writes the current format's fixture, once: `python -m tests.formats.write`."""

import json
import shutil
import tempfile
from pathlib import Path

from tests.fakes.provider import GRAPH, Ended, FakeProvider, agreeable, sets
from tests.formats.write_with_precedents import write_with_precedents
from tests.formats.write_with_tools import write_with_tools
from tests.support import bdog_process, clean_environment, write_pictures

CHOICES = ["--choice", "push", "--choice", "pull"]
BATCH = ["batch", "pictures", "--question", "Which?", *CHOICES, "--out", "answers.csv"]
BATCH += ["--method", "adaptive", "--review", "unsure", "--model", "openai:stored"]
EVALUATION = ["eval", "set.jsonl", "--out", "evaluation", "--json", "--concurrency", "1"]
EVALUATION += ["--method", "direct", "--method", "bdog", "--model", "openai:stored"]
REFUSES = Ended("refusal")


def write(folder, model):
    variables = {"BDOG_HOME": "home", "BDOG_REVIEWER": "checker", **model.environment()}

    def bdog(*arguments, **replies):
        model.plan(**replies)
        return bdog_process(*arguments, cwd=folder, env=clean_environment(**variables), input="")

    def ask(name, *options, **replies):
        question = ["Which force?", "--image", "pictures/0.png", *CHOICES]
        bdog("ask", *question, "--id", name, "--model", "openai:stored", *options, **replies)

    write_pictures(folder / "pictures", 2)
    ask("done", opponent=[sets("wagon", "colour", "blue")])
    ask("waiting", "--review", "blueprint")
    ask("reviewed", "--review", "verdict")
    bdog("resume", "reviewed", "--answer", "push")
    ask("failed-in-a-round", "--debaters", "2", opponent=[agreeable, REFUSES])
    ask("failed-adaptive", "--method", "adaptive", reader=[REFUSES])
    for method in ("vote", "ddcot"):
        ask(f"failed-{method}", "--method", method, answerer=[agreeable, REFUSES])
    bdog(*BATCH, "--concurrency", "1", blueprint=[GRAPH | {"answer": "B"}, GRAPH | {"answer": "A"}])
    (folder / "results.json").write_text(bdog("list", "--json").stdout)

    row = {"question": "Which?", "choices": ["push", "pull"], "answer": "B"}
    rows = [json.dumps(row | {"image": f"pictures/{number}.png"}) for number in range(2)]
    (folder / "set.jsonl").write_text("\n".join(rows))
    bdog(*EVALUATION, moderator=[agreeable, REFUSES])
    # These are written afresh by every run, and the data set's place differs on every machine.
    (folder / "evaluation/report.html").unlink()
    for place in ("home/locks", "evaluation/locks", "evaluation/debates"):
        shutil.rmtree(folder / place, ignore_errors=True)
    manifest = folder / "evaluation/run.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"dataset": "set.jsonl"}))


if __name__ == "__main__":
    from bdog_graph.result import FORMAT  # where the releases that this is run with have it

    archive = Path(__file__).resolve().with_name(str(FORMAT))
    assert not archive.with_suffix(".zip").exists(), "a format's fixture is never rewritten"
    with tempfile.TemporaryDirectory() as scratch, FakeProvider() as fake:
        write(Path(scratch), fake)
        write_with_tools(Path(scratch, "with-tools"), fake)
        write_with_precedents(Path(scratch, "with-precedents"), fake)
        shutil.make_archive(str(archive), "zip", scratch)
