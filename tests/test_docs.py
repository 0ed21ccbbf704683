"""The manual's examples run as they are printed, but against a loopback model."""

import json
import re
import shlex
import shutil
from contextlib import ExitStack
from importlib.util import find_spec

import pytest

import bdog_graph
from bdog_graph import Blueprint, Result, ask
from bdog_graph.apps.cli import output
from docs import generate
from tests.fakes.believer import believing
from tests.fakes.ollama import FakeOllama
from tests.fakes.provider import KEY
from tests.parquet import cache_download
from tests.server.running import Server
from tests.support import ROOT, needs, slow

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
# Installing, and starting a cluster. `.ci/run` and `evals/cluster.py` do these.
NOT_RUN = ("python3 -m venv", "source ", "pip install", "uvicorn ", ".ci/run", ".venv/bin/")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def command_in(page, name):
    lines = "".join(blocks(page, "sh")).splitlines()
    return shlex.split(next(each for each in lines if each.startswith(f"bdog {name}")))[1:]


def pages_with(language):
    chosen = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.name)


@pytest.fixture
def clone(tmp_path, monkeypatch, provider):
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("__*"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@slow
@needs("pyarrow", "openpyxl", "matplotlib")
@pages_with("sh")
def test_the_commands_run(page, clone, provider, bdog, monkeypatch):
    with FakeOllama() as ollama:
        monkeypatch.setenv("OLLAMA_HOST", ollama.url)
        run_commands(page, clone, provider, bdog, monkeypatch)


def run_commands(page, clone, provider, bdog, monkeypatch):
    row = {"question": "Q?", "choices": ["x", "y"], "answer": 1}
    image = {"bytes": (clone / "examples/house.png").read_bytes(), "path": None}
    row |= {"image": image, "subject": "physics", "grade": "grade2", "L2-category": "logic"}
    cache_download(clone, "derek-thomas/ScienceQA", "data/test", [row], monkeypatch)
    cache_download(clone, "lmms-lab/MMBench", "en/dev", [row], monkeypatch)
    (clone / "decision.json").write_text('{"guidance": "Look again."}')
    monkeypatch.setenv("BDOG_ENDPOINT_LAB_URL", f"{provider.url}/v1")
    monkeypatch.setenv("BDOG_ENDPOINT_LAB_KEY", KEY)
    source = "".join(path.read_text() for path in ROOT.glob("bdog_graph/**/*.py"))
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        line = line.rpartition("&& .venv/bin/")[2] if "/bdog " in line else line  # noqa: PLW2901
        program, *arguments = shlex.split(line, comments=True)
        if "ID" in arguments:
            review = [] if "correct" in arguments else ["verdict"]
            waiting = ask("Attract or repel?", "examples/magnets.png", review=review)
            arguments[arguments.index("ID")] = waiting.id
        if program == "bdog":
            ran = bdog(*arguments)
            assert ran.code == 0, (line, ran.err)
        elif program == "export":
            ours = re.findall(r"\bBDOG_(?:ENDPOINT|\w+)", line)
            assert all(name in source for name in ours), line
        elif line.startswith("python -m"):
            assert find_spec(arguments[1]), line
        else:
            assert line.startswith(NOT_RUN), line


@needs("langgraph_api")
@pages_with("python")
def test_the_python_examples_run(page, clone, provider, capsys, bdog):
    code = "\n".join(blocks(page, "python"))
    if page.name == "example-schema.md":  # which reads what its commands wrote
        bdog(*command_in(page, "batch"))
    with ExitStack() as stack:
        if "get_sync_client" in code:
            server = stack.enter_context(Server(clone, provider.environment()))
            code = code.replace("http://127.0.0.1:2024", server.url)
        names = {"__name__": "example"}
        exec(code, names)
    assert ("moderator" in provider.roles()) == (page.name != "check.md") or "schema" in page.name
    assert capsys.readouterr().out
    assert all(each.status != "failed" for each in names.values() if isinstance(each, Result))


@needs("rapidocr")
def test_output_that_needs_no_model_is_as_printed(clone, bdog, monkeypatch):
    monkeypatch.setattr(output.out, "width", 200)
    page = ROOT / "docs/check.md"
    assert bdog(*shlex.split(blocks(page, "sh")[0])[1:]).out == blocks(page, "text")[0]


def test_the_list_has_the_columns_that_are_printed(clone, bdog):
    bdog("ask", "What colour is the roof?", "--image", "examples/house.png", "--set", "tools=none")
    (listing,) = (each for each in blocks(ROOT / "docs/ask.md", "text") if "$ bdog list" in each)
    assert bdog("list").out.splitlines()[0].split() == listing.splitlines()[1].split()


@needs("rapidocr")
def test_the_quiz_example_finds_the_wrong_key(clone, provider, bdog):
    def knowing(seen):
        return believing(next(e for e in ("repel", "grass", "rabbit") if e in seen.options))(seen)

    page, provider.default = ROOT / "docs/example-quiz.md", knowing
    assert blocks(page, "text")[0] == (clone / "examples/quiz.csv").read_text()
    assert "2 done, 1 waiting" in bdog(*command_in(page, "batch")).out
    (waiting,) = json.loads(bdog(*command_in(page, "list"), "--json").out)
    assert "producer" in waiting["question"]["text"]
    bdog("resume", waiting["id"], "--approve")
    assert "3 done" in bdog(*command_in(page, "batch")).out
    assert provider.roles().count("blueprint") == 3


@pytest.mark.parametrize(
    ("question", "answer", "assurance"),
    [
        ("How many red beads are there?", "68", "verified"),
        ("How many red beads are there?", "65", "disputed"),
        ("How many millimetres wide is the widest red bead?", "12 mm", "verified"),
        ("How many millimetres wide is the widest red bead?", "14 mm", "disputed"),
    ],
)
def test_the_beads_example_holds_answers_to_its_tool(
    clone, provider, bdog, question, answer, assurance
):
    provider.default = believing(answer)
    _, _, *flags = command_in(ROOT / "docs/example-beads.md", "ask")
    assert json.loads(bdog("ask", question, *flags, "--json").out)["assurance"] == assurance


@needs("rapidocr", "openpyxl")
def test_the_schema_example_gives_the_json_that_is_printed(clone, provider, bdog):
    page = ROOT / "docs/example-schema.md"
    wanted = json.loads(blocks(page, "json")[0])
    rows = [
        {"item": str(number), "flower": each["flower"]}
        | {f"prizes_{name}": str(value) for name, value in prize.items()}
        for number, each in enumerate(wanted["classes"], 1)
        for prize in each["prizes"]
    ]
    slip = {"show_name": "Spring Flower Show", "show_day": "13 April 2025", "classes": rows}
    provider.default = believing(slip)
    (clone / "examples/shows/autumn.pdf").unlink()
    assert "1 waiting" in bdog(*command_in(page, "batch")).out
    (waiting,) = json.loads(bdog("list", "--json").out)
    correction = shlex.split(blocks(page, "text")[0].replace("ID", waiting["id"]))[1:]
    assert bdog(*correction).code == bdog(*command_in(page, "batch")).code == 0
    line = json.loads((clone / "shows.data.jsonl").read_text())
    assert (line["status"], line["data"], line["broken_rules"]) == ("done", wanted, [])


@needs("rapidocr", "openpyxl")
def test_the_schema_example_names_an_approved_value_that_breaks_the_schema(clone, provider, bdog):
    batch = command_in(ROOT / "docs/example-schema.md", "batch")
    row = {"item": "1", "flower": "Tulips", "prizes_place": "1", "prizes_variety": "Red Emperor"}
    show = {"show_name": "Spring Flower Show", "show_day": "12 April 2025"}
    provider.default = believing(show | {"classes": [row | {"prizes_points": "2025"}]})
    (clone / "examples/shows/autumn.pdf").unlink()
    bdog(*batch)
    (waiting,) = json.loads(bdog("list", "--json").out)
    assert bdog("resume", waiting["id"], "--approve").code == bdog(*batch).code == 0
    line = json.loads((clone / "shows.data.jsonl").read_text())
    assert line["status"] == "done"
    assert any("points" in each and "'2025'" in each for each in line["broken_rules"])


def test_the_graph_example_is_a_graph():
    (example,) = blocks(ROOT / "docs/results.md", "json")
    assert len(Blueprint.model_validate_json(example).entities) == 2


@pytest.mark.parametrize("page", generate.PAGES)
def test_the_reference_is_as_the_code_has_it(page):
    assert (ROOT / "docs" / page).read_text() == generate.PAGES[page](), "run docs/generate.py"


def test_every_public_name_and_field_of_a_result_is_listed():
    for page, names in (("ask", bdog_graph.__all__), ("results", Result.model_fields)):
        assert set(names) <= set(re.findall(r"`(\w+)`", (ROOT / f"docs/{page}.md").read_text()))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
