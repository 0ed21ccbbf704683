"""Telling who is calling, with no server."""

import pytest

from bdog_graph.apps.server.users import User, identify, listed_users
from bdog_graph.errors import BdogError

TOKEN = "a-token-of-16-00"


@pytest.mark.parametrize("headers", [{"host": "["}, {"host": "localhost", "origin": "http://["}])
def test_a_malformed_address_is_refused_like_a_foreign_one(headers, monkeypatch):
    monkeypatch.delenv("BDOG_TOKENS", raising=False)
    with pytest.raises(BdogError) as refused:
        identify(headers)
    assert refused.value.kind == "auth"


def test_a_listed_user_may_be_a_reviewer(monkeypatch):
    monkeypatch.setenv("BDOG_TOKENS", f"ann:{TOKEN}, bo:{TOKEN}1:reviewer")
    assert listed_users() == [User("ann", TOKEN), User("bo", f"{TOKEN}1", reviews=True)]


@pytest.mark.parametrize(
    "entry",
    [TOKEN, f":{TOKEN}", f"local:{TOKEN}", "ann:short", f"ann:{TOKEN}:", f"ann:{TOKEN}:admin"],
)
def test_a_malformed_user_is_refused(entry, monkeypatch):
    monkeypatch.setenv("BDOG_TOKENS", entry)
    with pytest.raises(BdogError, match="Entry 1 of BDOG_TOKENS"):
        listed_users()
