"""Who is calling, from the tokens in BDOG_TOKENS, and which debates they may see."""

import hmac
import ipaddress
import os
import re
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
_LISTED_USER = re.compile(f"(?P<name>[^:]+):(?P<token>[^:]+)(?P<role>:{REVIEWER})?")
_STUDIO = [f"https://{region}smith.langchain.com" for region in ("", "eu.", "apac.", "aws.")]


@dataclass(frozen=True)
class User:
    name: str
    token: str = ""
    reviews: bool = False
    deciding: str | None = None  # who really decides, when the page acts on this user's thread


_internal_tokens: dict[str, User] = {}


@contextmanager
def internal_token(user: User) -> Iterator[str]:
    """A token for one call that this process makes to itself. It is revoked afterwards."""
    token = secrets.token_hex(24)
    _internal_tokens[token] = user
    try:
        yield token
    finally:
        del _internal_tokens[token]


def listed_users() -> list[User]:
    users = []
    for number, entry in enumerate(os.environ.get("BDOG_TOKENS", "").replace(",", " ").split(), 1):
        parts = _LISTED_USER.fullmatch(entry)
        if not parts or parts["name"] == LOCAL_OWNER or len(parts["token"]) < _SHORTEST_TOKEN:
            raise BdogError(
                f"Entry {number} of BDOG_TOKENS is not NAME:TOKEN or NAME:TOKEN:{REVIEWER}, with a "
                f"token of at least {_SHORTEST_TOKEN} characters. The name {LOCAL_OWNER} is taken."
            )
        users.append(User(parts["name"], parts["token"], bool(parts["role"])))
    if len({user.token for user in users}) < len(users):
        raise BdogError("Two entries of BDOG_TOKENS have the same token.")
    return users


def identify(headers: Mapping[str, str]) -> User:
    scheme, _, bearer = headers.get("authorization", "").partition(" ")
    sent = bearer.strip() if scheme.lower() == "bearer" else headers.get("x-api-key", "")
    if inside := _internal_tokens.get(sent):
        return inside
    users = listed_users()
    if not users:
        return _local_user(headers)
    for user in users:
        if hmac.compare_digest(user.token.encode(), sent.encode()):
            return user
    raise BdogError("Send a valid token, as 'Authorization: Bearer TOKEN'.", "auth")


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def _is_loopback_url(url: str) -> bool:
    try:
        return is_loopback(urlsplit(url).hostname)
    except ValueError:  # such as a bracket that is not closed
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
    """The rule of `may_see` for the auth hooks, which have a thread's state and no index."""
    decided = any(review.get("reviewer") == name for review in state.get("reviews") or [])
    return decided or bool(state.get("pending_review"))


def _local_user(headers: Mapping[str, str]) -> User:
    """With no tokens, a web page open in the user's browser must not be able to call us."""
    origin = headers.get("origin")
    trusted = [*_STUDIO, *os.environ.get("BDOG_ALLOWED_ORIGINS", "").replace(",", " ").split()]
    if not _is_loopback_url(f"//{headers.get('host', '')}"):
        raise BdogError("Without BDOG_TOKENS this server answers only on loopback.", "auth")
    if origin and origin not in trusted and not _is_loopback_url(origin):
        raise BdogError("This page's origin is not in BDOG_ALLOWED_ORIGINS.", "auth")
    return User(LOCAL_OWNER, reviews=True)
