"""Starting LangGraph's server on our graph, from an installed package."""

from __future__ import annotations

import ctypes
import json
import os
import platform
import shutil
import socket
from collections.abc import Callable
from importlib.util import find_spec

from bdog_graph.apps.server.users import is_loopback, listed_users
from bdog_graph.base.files import storage_errors
from bdog_graph.base.settings import Settings
from bdog_graph.errors import BdogError, missing_extra
from bdog_graph.policy import given_defaults, policy
from bdog_graph.storage.entries import home
from bdog_graph.storage.locks import claim
from bdog_graph.storage.remote import GRAPH_ID

_M_MMAP_THRESHOLD = -3  # from malloc.h
_NOTHING_LEAVES = {
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "LANGSMITH_CONTROL_PLANE_API_KEY": "",  # or the server would trace and report its usage
}


def serve(
    host: str, port: int, jobs: int, defaults: Settings, announce: Callable[[str], None]
) -> None:
    if not find_spec("langgraph_api"):
        raise missing_extra("server", "bdog serve")
    # This imports Starlette, which comes with that extra.
    from bdog_graph.apps.server.middleware import most_request_bytes

    if not listed_users() and not is_loopback(host):
        raise BdogError(f"Serving on {host} needs tokens. Set BDOG_TOKENS=NAME:TOKEN,NAME:TOKEN.")
    os.environ["BDOG_SETTINGS"] = json.dumps(
        given_defaults() | defaults.model_dump(exclude_unset=True)
    )
    models = policy().models  # resolved now, before relative paths lose their meaning
    most_request_bytes()  # a bad value is reported now, and not as a failure to start
    port = _available(host, port)
    folder = home().resolve()
    os.environ.update(_NOTHING_LEAVES, BDOG_HOME=str(folder))
    os.environ.setdefault("LOG_LEVEL", "ERROR")
    _return_large_blocks()
    from langgraph_api.cli import run_server

    with storage_errors(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        os.chdir(folder)  # the server makes a folder of its own where it runs
    with claim(folder, "server"):
        # An older release let the server write its runs there, and it would start them again.
        shutil.rmtree(folder / ".langgraph_api", ignore_errors=True)
        address = f"[{host}]" if ":" in host else host
        announce(
            f"Open http://{address}:{port}. Models: {', '.join(models)}. Debates are in {folder}."
        )
        run_server(
            host,
            port,
            graphs={GRAPH_ID: "bdog_graph.apps.server.persistence:claimed_graph"},
            n_jobs_per_worker=jobs,
            auth={"path": "bdog_graph.apps.server.auth:auth", "disable_studio_auth": True},
            http={
                "app": "bdog_graph.apps.server.app:app",
                "enable_custom_route_auth": True,
                **dict.fromkeys(
                    ("disable_mcp", "disable_a2a", "disable_ui", "disable_webhooks"), True
                ),
            },
            checkpointer={
                "backend": "custom",
                "path": "bdog_graph.apps.server.persistence.checkpointer",
            },
            store={"path": "bdog_graph.apps.server.persistence.store"},
            # Its own snapshots would rerun an unfinished debate from its input after a crash.
            disable_persistence=True,
            allow_blocking=True,
        )


def _return_large_blocks() -> None:
    """Once it has freed a large block, glibc takes later ones from its heaps, which rarely shrink.

    With a fixed threshold, the memory that an upload took goes back to the system.
    """
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 1 << 20)


def _available(host: str, port: int) -> int:
    """Port 0 picks a free one. The server itself would move off a busy port without asking."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with socket.create_server((host, port), family=family) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        raise BdogError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None
