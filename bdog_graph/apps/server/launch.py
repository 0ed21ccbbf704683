"""Starting LangGraph's server on our graph, from an installed package."""

import ctypes
import json
import os
import platform
import socket
import sys
from collections.abc import Callable

from bdog_graph.apps.server import langgraph_server
from bdog_graph.apps.server.users import is_loopback, listed_users
from bdog_graph.base.files import storage_errors
from bdog_graph.base.settings import Settings
from bdog_graph.errors import BdogError, missing_extra
from bdog_graph.policy import given_defaults, policy
from bdog_graph.storage.entries import home
from bdog_graph.storage.locks import claim

_M_MMAP_THRESHOLD = -3  # from malloc.h
# In seconds. While one thread checks a large table, a request waits this long for the interpreter
# at each of its many steps.
_SWITCH_INTERVAL = 0.0005


def serve(
    host: str, port: int, jobs: int, defaults: Settings, announce: Callable[[str], None]
) -> None:
    if not langgraph_server.is_installed():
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
    os.environ["BDOG_HOME"] = str(folder)
    _return_large_blocks()
    sys.setswitchinterval(_SWITCH_INTERVAL)
    with storage_errors(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        os.chdir(folder)  # the server makes a folder of its own where it runs
    with claim(folder, "server"):
        address = f"[{host}]" if ":" in host else host
        announce(
            f"Open http://{address}:{port}. Models: {', '.join(models)}. Debates are in {folder}."
        )
        langgraph_server.run(host, port, jobs)


def _return_large_blocks() -> None:
    """Make glibc give the memory that an upload took back to the system.

    Without a fixed threshold, it starts to take large blocks from its heaps, which rarely shrink.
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
