"""Whose a debate is, and the part of the store that is theirs."""

import hashlib

from langgraph.runtime import get_runtime

LOCAL_OWNER = "local"  # whoever is at this machine
DECIDING = "deciding:"  # begins a permission that names who decides, on another user's thread


def label_of(name: str) -> str:
    """For use in a namespace of the store, which may not hold a full stop as many names do."""
    return hashlib.sha256(name.encode()).hexdigest()[:32]


def current_user() -> str | None:
    """Who sent the run in progress, on a server that knows."""
    server = get_runtime().server_info
    name = server.user.identity if server and server.user else None
    return None if name == LOCAL_OWNER else name or None


def deciding_user() -> str | None:
    """Whose decision the run in progress carries, on a server that knows."""
    server = get_runtime().server_info
    for permission in server.user.permissions if server and server.user else []:
        if permission.startswith(DECIDING):
            return permission.removeprefix(DECIDING)
    return current_user()
