"""Who is calling, from the tokens in BDOG_TOKENS, and which debates they may see."""

from __future__ import annotations

import hmac
import ipaddress
import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from bdog_graph.base.owners import LOCAL_OWNER
from bdog_graph.errors import BdogError
from bdog_graph.storage.entries import Entry

REVIEWER = "reviewer"
_SHORTEST_TOKEN = 16
_STUDIO = [f"https://{region}smith.langchain.com" for region in ("", "eu.", "apac.", "aws.")]


@dataclass(frozen=True)
class User:
    name: str
    token: str = ""
    reviews: bool = False
    deciding: str | None = None  # who really decides, when the page acts on this user's thread


_passes: dict[str, User] = {}


@contextmanager
def pass_for(user: User) -> Iterator[str]:
    """A token for one call that this process makes to itself. It is worthless afterwards."""
    token = secrets.token_hex(24)
    _passes[token] = user
    try:
        yield token
    finally:
        del _passes[token]


def listed_users() -> list[User]:
    users = []
    for number, entry in enumerate(os.environ.get("BDOG_TOKENS", "").replace(",", " ").split(), 1):
        name, token, *role = [*entry.split(":"), ""] if ":" not in entry else entry.split(":")
        if (
            not name
            or name == LOCAL_OWNER
            or len(token) < _SHORTEST_TOKEN
            or role not in ([], [REVIEWER])
        ):
            raise BdogError(
                f"Entry {number} of BDOG_TOKENS is not NAME:TOKEN or NAME:TOKEN:{REVIEWER}, with a "
                f"token of at least {_SHORTEST_TOKEN} characters. The name {LOCAL_OWNER} is taken."
            )
        users.append(User(name, token, bool(role)))
    if len({user.token for user in users}) < len(users):
        raise BdogError("Two entries of BDOG_TOKENS have the same token.")
    return users


def identify(headers: Mapping[str, str]) -> User:
    scheme, _, bearer = headers.get("authorization", "").partition(" ")
    sent = bearer.strip() if scheme.lower() == "bearer" else headers.get("x-api-key", "")
    if inside := _passes.get(sent):
        return inside
    users = listed_users()
    if not users:
        return _at_this_machine(headers)
    for user in users:
        if hmac.compare_digest(user.token.encode(), sent.encode()):
            return user
    raise BdogError("Send a valid token, as 'Authorization: Bearer TOKEN'.", "auth")


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def owns(user: User, entry: Entry) -> bool:
    return user.name in (LOCAL_OWNER, entry.owner)


def may_decide(user: User, entry: Entry) -> bool:
    """Whether they may answer a request whose id they know, and hear who answered it first."""
    return user.reviews or owns(user, entry)


def may_see(user: User, entry: Entry) -> bool:
    """A reviewer sees a debate while it waits, and afterwards if they took part in it."""
    is_theirs_to_review = entry.status == "waiting" or user.name in entry.reviewers
    return owns(user, entry) or (user.reviews and is_theirs_to_review)


def may_review(name: str, state: Mapping[str, Any]) -> bool:
    """The same rule, for the auth hooks, which have a thread's state and no index."""
    decided = any(review.get("reviewer") == name for review in state.get("reviews") or [])
    return decided or bool(state.get("pending_review"))


def _at_this_machine(headers: Mapping[str, str]) -> User:
    """With no tokens, a web page open in the user's browser must not be able to call us."""
    origin = headers.get("origin")
    trusted = [*_STUDIO, *os.environ.get("BDOG_ALLOWED_ORIGINS", "").replace(",", " ").split()]
    if not is_loopback(urlsplit(f"//{headers.get('host', '')}").hostname):
        raise BdogError("Without BDOG_TOKENS this server answers only on loopback.", "auth")
    if origin and origin not in trusted and not is_loopback(urlsplit(origin).hostname):
        raise BdogError("This page's origin is not in BDOG_ALLOWED_ORIGINS.", "auth")
    return User(LOCAL_OWNER, reviews=True)
