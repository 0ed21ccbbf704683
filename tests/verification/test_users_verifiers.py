"""A user's function that confirms and objects."""

import pytest

from bdog_graph import BdogError, resume
from tests.fakes.provider import error


def no_pulling(statement):
    if statement.is_an_answer:
        return "Nothing here has a handle." if statement.value == "pull" else True
    return {"red": True, "blue": "We sell no blue paint."}.get(statement.value)


@pytest.mark.parametrize("method", ["bdog", "adaptive", "direct", "vote"])
def test_it_objects_under_its_own_name_in_every_method(debate, method):
    result = debate(method=method, verifiers=[no_pulling])
    assert [(each.by, each.reason) for each in result.objections] == [
        ("no_pulling", "Nothing here has a handle.")
    ]
    assert (result.assurance, result.settings.verifiers) == ("disputed", ["function:no_pulling"])


def test_it_confirms_facts_and_answers(debate):
    result = debate(choices=["pull", "push"], tools="zoom", verifiers=no_pulling)
    assert result.conclusion.entities[1].attributes[0].check == "confirmed"
    assert (result.answer_text, result.assurance) == ("push", "verified")


@pytest.mark.parametrize("function", [lambda _: 1 / 0, lambda _: [True], lambda _: exit(1)])
def test_one_that_fails_leaves_the_answer_in_doubt_and_loses_no_call(debate, provider, function):
    result = debate(tools="zoom", verifiers=[function])
    assert (result.status, result.assurance, provider.count) == ("done", "disputed", 5)
    assert "<lambda>" in result.answers[""].doubt


def test_it_must_be_passed_again_to_resume(debate, provider):
    provider.plan(opponent=[error(400, "No.")])
    failed = debate(verifiers=[no_pulling])
    assert "with verifiers=" in resume(failed.id).error.message
    assert resume(failed.id, verifiers=[no_pulling]).objections[0].by == "no_pulling"
    assert provider.roles().count("proponent") == 1


def test_one_whose_tool_failed_leaves_the_answer_in_doubt(debate, tmp_path):
    (tmp_path / "own.py").write_text("def find(image): raise ImportError('no timm')\n")
    result = debate(tools=f"{tmp_path}/own.py:find", verifiers=[lambda _: None])
    assert result.assurance == "disputed"
    assert "lacked the findings of find" in result.answers[""].doubt


def test_one_in_a_file_reads_what_a_tool_found(debate, tmp_path):
    (tmp_path / "own.py").write_text(
        "def find(image): return [('sled', [0, 0, 1, 1])]\n"
        "def verify(said): return said.is_an_answer and said.findings['find'][0].text or None\n"
    )
    result = debate(tools=f"{tmp_path}/own.py:find", verifiers=f"{tmp_path}/own.py:verify")
    assert [(each.by, each.reason) for each in result.objections] == [("verify", "sled")]


@pytest.mark.parametrize("given", ["verify", "missing.py:verify", [None]])
def test_a_bad_one_is_refused_before_any_call(debate, provider, given):
    with pytest.raises(BdogError):
        debate(verifiers=given)
    assert provider.count == 0
