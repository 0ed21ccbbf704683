"""`bdog mcp`, through the official client."""

import asyncio
import json
import os

import pytest

from bdog_graph import BdogError, Decision, resume
from tests.fakes.believer import believing
from tests.support import BDOG, needs
from tests.verification.test_witnesses import BILL, CASH, TOTAL

pytestmark = needs("mcp")
FORM = {"total": {"question": "What is the total?", "type": "number"}}


@pytest.fixture
def root(tmp_path):
    (folder := tmp_path / "root").mkdir()
    for each in (folder / "bill.pdf", tmp_path / "secret.pdf"):
        each.write_bytes(BILL)
    (folder / "link.pdf").symlink_to(tmp_path / "secret.pdf")
    (folder / "form.yaml").write_text(json.dumps(FORM))
    return folder


def test_a_client_asks_checks_and_hears_of_a_persons_decision(root, provider):
    from mcp import ClientSession, StdioServerParameters, stdio_client

    async def note(progress, total, message):
        steps.append(message)

    async def use():
        command = [*BDOG[1:], "mcp", "--root", str(root), "--method", "adaptive"]
        server = StdioServerParameters(command=BDOG[0], args=command, env=dict(os.environ))
        async with stdio_client(server) as streams, ClientSession(*streams) as client:
            await client.initialize()
            tools = {each.name: each.input_schema for each in (await client.list_tools()).tools}
            assert tools.keys() == {"ask", "check"}
            assert not {"model", "tools", "method", "settings"} & tools["ask"]["properties"].keys()

            provider.default = believing({"total": "11.60"}, TOTAL)
            given = {"image": "bill.pdf", "form": "form.yaml", "model": "openai:theirs"}
            asked = await client.call_tool("ask", given, progress_callback=note)
            total = asked.structured_content["answers"]["total"]
            assert (total["value"], total["doubt"], total["grounds"][0]["how"]) == (
                11.6,
                None,
                "by 'Total'",
            )
            assert total["assurance"] == asked.structured_content["assurance"] == "verified"
            assert [each.type for each in asked.content] == ["text", "text", "image"]
            assert "Drew the graph" in steps
            assert "theirs" not in {each.model for each in provider.seen}

            answers = {"total": {"text": "20.00", "label": "Total"}}
            checked = await client.call_tool("check", given | {"form": FORM, "answers": answers})
            assert checked.structured_content["answers"]["total"]["check"] == "contradicted"
            assert checked.structured_content["assurance"] == "disputed"

            provider.default = believing(
                {"total": "20.00"}, CASH, reader={"answer": {"total": "11.60"}}
            )
            waiting = (await client.call_tool("ask", given | {"review": True})).structured_content
            assert (waiting["status"], bool(waiting["answers"]["total"]["doubt"])) == (
                "waiting",
                True,
            )
            decision = Decision(fields={"total": "11.60"}, reviewer="Ann")
            await asyncio.to_thread(resume, waiting["debate_id"], decision)
            later = await client.call_tool("ask", {"debate_id": waiting["debate_id"]})
            assert later.structured_content["answers"]["total"]["decided_by"] == "Ann"
            assert later.structured_content["assurance"] == "reviewed"

            calls = provider.count
            for wrong in ({"image": "link.pdf"}, {"form": "a: b: c"}, {"debate_id": "mcp-"}):
                assert (await client.call_tool("ask", given | wrong)).is_error
            stale = given | {"debate_id": waiting["debate_id"]}
            assert (await client.call_tool("ask", stale)).is_error
            assert provider.count == calls
            unused = {"question": "", "choices": [], "context": "", "debate_id": ""}
            assert not (await client.call_tool("ask", given | unused)).is_error
            plain = unused | {"image": "bill.pdf", "question": "How much?", "form": {}}
            provider.default = believing("11.60", TOTAL)
            assert not (await client.call_tool("ask", plain)).is_error

    steps = []
    asyncio.run(use())


def test_only_plain_files_under_a_root_are_read(root):
    from bdog_graph.apps.mcp_server import Roots

    roots, secret = Roots([root]), root.parent / "secret.pdf"
    os.mkfifo(root / "pipe.pdf")
    (root.with_name("root2")).mkdir()
    (root.with_name("root2") / "bill.pdf").write_bytes(BILL)
    outside = ["../secret.pdf", "link.pdf", str(secret), secret.as_uri(), "../root2/bill.pdf"]
    for name in (*outside, "pipe.pdf", ".", "a\0b", "x" * 5000, "~/bill.pdf"):
        with pytest.raises(BdogError, match="There is no file"):
            roots.file(name)
    with pytest.raises(BdogError, match="There is no file"):
        roots.form("../form.yaml")
    assert {roots.file(e) for e in ("bill.pdf", (root / "bill.pdf").as_uri())} == {
        root / "bill.pdf"
    }


@pytest.mark.parametrize("folder", ["/", "home"])
def test_it_asks_for_a_root_where_it_could_read_everything(folder, tmp_path, monkeypatch, bdog):
    (tmp_path / "home").mkdir(exist_ok=True)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path / folder)
    assert "--root" in bdog("mcp").err
