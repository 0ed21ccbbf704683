import os
import signal
import sys
from functools import cache
from types import SimpleNamespace

import pytest
from hypothesis import settings
from langsmith.utils import get_env_var
from PIL import Image

from bdog_graph.apps import cli
from bdog_graph.documents import loading
from tests import browsing
from tests.fakes.provider import FakeProvider
from tests.support import ROOT, USERS_VARIABLES

# A shell has its background jobs ignore Ctrl-C, and the processes that we start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Each test process gets one core. Torch's threads would stall each other on a busy machine.
os.environ.setdefault("OMP_NUM_THREADS", "1")
settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")
collect_ignore = ["models/test_live.py"]  # which spends money if a key happens to be set
SERVER = ROOT / "tests/server"
HEAVY = {"torch", "transformers", "langgraph_api", "playwright", "mypy"}  # not in the extra `test`


def pytest_ignore_collect(collection_path, config):
    """The server's tests cannot even be imported without the packages that they need."""
    return (collection_path == SERVER and config.option.markexpr == "not slow") or None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        needed = (each.kwargs.get("modules", ()) for each in item.iter_markers("skipif"))
        if item.path.parent == SERVER or any(map(HEAVY.intersection, needed)):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the user's keys, debates or tracing."""
    for name in list(os.environ):
        if name.startswith(USERS_VARIABLES):
            monkeypatch.delenv(name)
    monkeypatch.setenv("BDOG_HOME", str(tmp_path / "home"))
    get_env_var.cache_clear()
    return tmp_path / "home"


@pytest.fixture
def provider(monkeypatch):
    from bdog_graph import resolve_settings
    from bdog_graph.models import gateway

    monkeypatch.setattr(resolve_settings, "_SHARED", gateway.Gateway())
    monkeypatch.setattr(gateway, "_FIRST_WAIT", 0.001)
    with FakeProvider() as fake:
        for name, value in fake.environment().items():
            monkeypatch.setenv(name, value)
        yield fake
    assert not fake.misfits, "to break a schema on purpose, turn `holds_schemas` off"


_pdf_pages = cache(loading._from_pdf)


@pytest.fixture
def drawn_once(monkeypatch):
    """Drawing a PDF starts a process, which takes longer than a whole debate about it."""
    monkeypatch.setattr(loading, "_from_pdf", _pdf_pages)


@pytest.fixture(params=browsing.SCREENS)
def screen(request, monkeypatch):
    monkeypatch.setattr(browsing, "viewport", browsing.SCREENS[request.param])
    return request.param


@pytest.fixture
def picture(tmp_path):
    path = tmp_path / "café picture.png"
    Image.new("RGB", (64, 48), "red").save(path)
    return path


@pytest.fixture
def debate(provider, picture):
    """Asks the usual question of the fake provider. Without tools, it is the paper's debate."""
    from bdog_graph import ask

    def run(**options):
        usual = {"image": picture, "choices": ["push", "pull"], "tools": "none"}
        return ask("Which force moves it?", **usual | options)

    return run


@pytest.fixture
def bdog(monkeypatch, capsys):
    """Runs the command in this process."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["bdog", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stopped.value.code, out=out, err=err)

    return run
