"""The real services. These run only if this file is named, and each costs about a cent."""

import os

import pytest

from bdog_graph import ask
from tests.support import ROOT

KEYS = {name: os.environ.get(name) for name in ("OPENAI_API_KEY", "GOOGLE_API_KEY")}


@pytest.mark.parametrize("variable", KEYS)
def test_the_default_model_of_each_provider_debates(variable, monkeypatch):
    if not KEYS[variable]:
        pytest.skip(f"{variable} is not set")
    monkeypatch.setenv(variable, KEYS[variable])
    result = ask(
        "Which fruit sold most?", ROOT / "examples/chart.png", ["Apples", "Pears", "Plums"]
    )
    assert result.answer_text == "Pears", result.error
    assert result.conclusion.entities
    assert result.usage.cost > 0
