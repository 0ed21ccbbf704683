"""What `bdog serve` does with a request before the server records it."""

import json
import sqlite3
from contextlib import closing

import httpx
import pytest

from tests.server.running import QUESTION, TOKENS, Server, start, token_of
from tests.support import bdog_process, data_url, needs, noise_png

pytestmark = needs("langgraph_api")


@pytest.fixture(scope="module")
def server(shared_provider, tmp_path_factory):
    variables = shared_provider.environment() | {"BDOG_TOKENS": TOKENS, "BDOG_MAX_REQUEST_MB": "4"}
    with Server(tmp_path_factory.mktemp("door"), variables) as running:
        yield running


def stored_bytes(server, name="debates"):
    return b"".join(path.read_bytes() for path in server.folder.glob(f"home/{name}.sqlite*"))


def as_message(block):
    return {"messages": [{"role": "user", "content": [{"type": "text", "text": "Why?"}, block]}]}


FORMS = {
    "images": lambda url: QUESTION | {"images": [url]},
    "image": lambda url: QUESTION | {"image": url},
    "image_url": lambda url: as_message({"type": "image_url", "image_url": {"url": url}}),
    "base64": lambda url: as_message(
        {"type": "image", "base64": url.partition(",")[2], "mime_type": "image/png"}
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_picture_reaches_the_model_but_no_record_of_the_run(server, model, form):
    png, client = noise_png(60, seed=len(form)), server.client("first")
    thread, output = start(client, FORMS[form](data_url(png)), method="direct")
    assert (output["result"]["status"], model.seen[0].images) == ("done", [("image/png", png)])
    telltale = data_url(png)[-2000:-1900]
    history = client.threads.get_history(thread, limit=99)
    assert telltale not in json.dumps([client.runs.list(thread), history])
    assert telltale.encode() not in stored_bytes(server)
    before_intake = next(state for state in history if state["next"] == ["intake"])
    replayed = client.runs.wait(thread, "bdog", checkpoint=before_intake["checkpoint"])
    assert replayed["result"]["question"] == output["result"]["question"]


def test_a_bad_picture_fails_its_run_with_the_cause_and_is_not_recorded(server, model):
    broken, client = data_url(noise_png(200)[:-50_000]), server.client("first")
    thread = client.threads.create()["thread_id"]
    with pytest.raises(Exception, match="image 1: it is damaged"):
        client.runs.wait(thread, "bdog", input=QUESTION | {"images": [broken]})
    assert len(json.dumps(client.runs.list(thread))) < 10_000


@pytest.mark.parametrize("chunked", [False, True])
def test_an_oversized_body_is_refused_with_its_limit_and_leaves_nothing(server, chunked):
    body = json.dumps(
        {"assistant_id": "bdog", "input": QUESTION | {"image": data_url(noise_png(1100))}}
    ).encode()
    before = len(stored_bytes(server, "*"))
    refused = httpx.post(
        f"{server.url}/runs/wait",
        content=iter([body]) if chunked else body,
        headers={"Authorization": f"Bearer {token_of('first')}"},
    )
    assert (refused.status_code, "at most 4 MB" in refused.json()["detail"]) == (413, True)
    assert len(stored_bytes(server, "*")) == before


def test_nothing_is_stored_for_a_caller_without_a_token(server):
    before = len(stored_bytes(server, "*"))
    sent = {"assistant_id": "bdog", "input": QUESTION | {"image": data_url(noise_png(200))}}
    assert httpx.post(f"{server.url}/runs/wait", json=sent).status_code == 401
    assert len(stored_bytes(server, "*")) == before


def test_users_share_neither_pictures_nor_cached_replies(server, model):
    given = QUESTION | {"image": data_url(noise_png(9))}
    results = [
        start(server.client(user), given, method="direct", cache=True)[1]["result"]
        for user in ("first", "second", "first")
    ]
    assert [result["calls"][0]["cached"] for result in results] == [False, False, True]
    with pytest.raises(Exception, match="no longer in the store"):
        start(server.client("third"), QUESTION | {"images": results[0]["question"]["images"]})


def test_a_picture_goes_with_its_last_thread_or_with_prune(server, model):
    def count():
        with closing(sqlite3.connect(server.folder / "home/images.sqlite")) as database:
            return database.execute(
                "SELECT count(*) FROM store WHERE prefix GLOB 'bdog.images.*'"
            ).fetchone()[0]

    client, before = server.client("first"), count()
    given = QUESTION | {"image": data_url(noise_png(10))}
    thread, _ = start(client, given, method="direct")
    client.runs.wait(thread, "bdog", input=QUESTION, context={"method": "direct"})
    copy = client.threads.copy(thread)["thread_id"]
    client.threads.delete(thread)
    assert count() == before + 1  # the copy's first question still shows it
    client.threads.delete(copy)
    assert count() == before
    client.runs.wait(None, "bdog", input=given, context={"method": "direct"})
    bdog_process("prune", "--older-than", "1h", env=server.environment)
    assert count() == before + 1
    bdog_process("prune", "--older-than", "0s", env=server.environment)
    assert count() == 0
