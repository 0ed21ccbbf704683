"""Who is behind the run in progress."""

from langgraph.runtime import get_runtime

from bdog_graph.base.owners import DECIDING, LOCAL_OWNER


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
