"""The manual's examples run as they are printed, but against a loopback model."""

import re
import shlex
import shutil
from contextlib import ExitStack
from importlib.util import find_spec

import pytest

import bdog_graph
from bdog_graph import Blueprint, Result, Settings, ask
from bdog_graph.apps.cli import output
from tests.fakes.provider import KEY
from tests.parquet import cache_download
from tests.server.running import Server
from tests.support import ROOT, needs

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# Installing, and starting a cluster. `.ci/run` and `evals/cluster.py` do these.
NOT_RUN = ("python3 -m venv", "source ", "pip install", "uvicorn ")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def pages_with(language):
    chosen = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.name)


@pytest.fixture
def clone(tmp_path, monkeypatch, provider):
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("__*"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@needs("pyarrow", "openpyxl", "matplotlib")
@pages_with("sh")
def test_the_commands_run(page, clone, provider, bdog, monkeypatch):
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
def test_the_python_examples_run(page, clone, provider, capsys):
    code = "\n".join(blocks(page, "python"))
    with ExitStack() as stack:
        if "get_sync_client" in code:
            server = stack.enter_context(Server(clone, provider.environment()))
            code = code.replace("http://127.0.0.1:2024", server.url)
        names = {"__name__": "example"}
        exec(code, names)
    assert ("moderator" in provider.roles()) == (page.name != "check.md")
    assert capsys.readouterr().out
    assert all(each.status != "failed" for each in names.values() if isinstance(each, Result))


@needs("rapidocr")
def test_output_that_needs_no_model_is_as_printed(clone, bdog, monkeypatch):
    monkeypatch.setattr(output.out, "width", 200)
    page = ROOT / "docs/check.md"
    assert bdog(*shlex.split(blocks(page, "sh")[0])[1:]).out == blocks(page, "text")[0]


@needs("openpyxl")
def test_output_around_a_models_answers_is_as_printed(clone, bdog):
    """Whatever depends on the model is left out of the comparison."""
    page = ROOT / "docs/batch.md"
    (line,) = (each for each in "".join(blocks(page, "sh")).splitlines() if "receipts.xlsx" in each)
    said = bdog(*shlex.split(line)[1:]).out.splitlines()
    assert next(each for each in said if each.startswith("Skipped")) in page.read_text()

    bdog("ask", "What colour is the roof?", "--image", "examples/house.png")
    (listing,) = (each for each in blocks(ROOT / "docs/ask.md", "text") if "$ bdog list" in each)
    assert bdog("list").out.splitlines()[0].split() == listing.splitlines()[1].split()


def test_the_graph_example_is_a_graph():
    (example,) = blocks(ROOT / "docs/results.md", "json")
    assert len(Blueprint.model_validate_json(example).entities) == 2


def test_every_setting_is_listed_with_its_default():
    table = (ROOT / "docs/ask.md").read_text().partition("| Setting |")[2].partition("\n\n")[0]
    rows = [row.split("|")[1:3] for row in table.splitlines()[2:]]
    listed = {name: cell.strip(" `") for names, cell in rows for name in re.findall(r"\w+", names)}
    defaults = Settings().model_dump()
    assert listed.keys() == defaults.keys()
    for name in defaults.keys() - {"model", "tools"}:
        assert listed[name] == ("" if defaults[name] in (None, []) else f"{defaults[name]}".lower())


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
