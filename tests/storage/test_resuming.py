import asyncio
import json
import signal
import subprocess

import pytest
from langchain_openai import ChatOpenAI
from PIL import Image

from bdog_graph import BdogError, aask, ask, resume
from tests.fakes.provider import Ended, error, sets
from tests.support import BDOG, bdog_process, noise_png, wait_for


def test_an_outage_is_resumed_with_the_same_settings(debate, provider, monkeypatch):
    provider.plan(opponent=[sets("wagon", "colour", "blue")], moderator=[error(503, "down")] * 2)
    failed = debate(rounds=1, attempts=2, model="openai:first")
    monkeypatch.setenv("BDOG_MODEL", "openai:second")
    result = resume(failed.id)
    assert (failed.status, result.stop_reason, result.usage.calls) == ("failed", "round_cap", 4)
    assert provider.roles() == ["blueprint", "proponent", "opponent", *["moderator"] * 3]
    assert {seen.model for seen in provider.seen} == {"first"}
    assert resume(failed.id) == result
    assert provider.count == 6


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_killed_debate_repeats_only_the_call_in_flight(provider, picture, stop, code):
    provider.plan(opponent=[provider.hang])
    command = [*BDOG, "ask", "Why?", "--image", picture, "--debaters", "2", "--id", "mine"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        wait_for(lambda: provider.count == 6)
        with pytest.raises(BdogError, match="running elsewhere"):
            resume("mine")
        assert json.loads(bdog_process("show", "mine", "--json").stdout)["status"] == "unfinished"
        process.send_signal(stop)
        said = process.communicate()[1]
    assert process.returncode == code
    assert "Traceback" not in said
    assert ("bdog resume mine" in said) == (stop == signal.SIGINT)
    picture.unlink()
    assert resume("mine").usage.calls == 7
    assert provider.roles()[6:] == ["opponent", "moderator"]


def test_an_image_is_stored_once_however_many_rounds_and_debates(debate, provider, home):
    provider.plan(opponent=[sets("wagon", "colour", str(n)) for n in range(99)])
    image = noise_png()
    assert len(debate(image=image, rounds=5, debaters=2).rounds) == 5
    debate(image=image, rounds=1)
    assert len(image) > 2_000_000
    assert sum(path.stat().st_size for path in home.glob("*.sqlite*")) < 2 * len(image)


def test_arguments_of_the_wrong_type_are_bad_input(debate):
    for wrong in (
        {"settings": {"rounds": 1}},
        {"id": 5},
        {"image": 5},
        {"model": 5},
        {"choices": "ab"},
    ):
        with pytest.raises(BdogError):
            debate(**wrong)
    with pytest.raises(BdogError, match="Decision"):
        resume(debate(review=["verdict"]).id, "approve")


def test_a_chat_model_object_is_needed_again_to_resume(debate, provider):
    chat = ChatOpenAI(model="mine", max_retries=0)
    provider.plan(moderator=[error(500, "down")])
    failed = debate(model=chat, attempts=1)
    with pytest.raises(BdogError, match="model="):
        resume(failed.id)
    assert resume(failed.id, model=chat).answer == "B"


def test_asking_works_inside_a_running_loop_and_in_one_loop_after_another(provider, picture):
    async def notebook():
        results = await asyncio.gather(aask("Why?", picture.read_bytes()), aask("Why?"))
        return [*results, ask("Why?", Image.open(picture), attempts=1)]

    for _ in range(2):
        assert [result.status for result in asyncio.run(notebook())] == ["done"] * 3
    assert provider.count == 30


def test_replies_paid_for_before_each_failure_stay_counted(debate, provider):
    provider.plan(opponent=["Hmm."] * 4)
    failed = debate(attempts=2)
    assert (failed.usage.calls, resume(failed.id).usage.calls) == (4, 6)
    result = resume(failed.id)
    assert (result.status, result.usage.calls, provider.count) == ("done", 8, 8)
    assert [call.accepted for call in result.calls] == [True] * 2 + [False] * 4 + [True] * 2
    assert result.usage.input_tokens == 800


def test_a_reply_paid_for_before_a_kill_stays_counted(provider):
    provider.plan(blueprint=["Hmm.", provider.hang])
    with subprocess.Popen([*BDOG, "ask", "Why?", "--id", "mine"], stderr=subprocess.DEVNULL) as run:
        wait_for(lambda: provider.count == 2)
        run.kill()
    assert json.loads(bdog_process("show", "mine", "--json").stdout)["usage"]["calls"] == 1
    assert [call.accepted for call in resume("mine").calls] == [False] + [True] * 5


def test_a_reply_to_a_debater_whose_neighbour_failed_stays_counted(debate, provider):
    def refuse_last(seen):
        wait_for(lambda: provider.count == 4)
        return Ended("refusal")

    provider.plan(proponent=[refuse_last, "Hmm.", provider.hang])
    failed = debate(debaters=2)
    assert (failed.error.kind, failed.usage.calls) == ("refused", 3)
    assert resume(failed.id).usage.calls == 3 + 5
