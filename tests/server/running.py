"""A real server in a process of its own."""

import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx
from langgraph_sdk import get_sync_client

from tests.fakes.loopback import free_port
from tests.support import BDOG, clean_environment, wait_for

TOKENS = (
    "first:first-token-000000,second:second-token-00000,third:third-token-000000:reviewer,"
    "fourth:fourth-token-00000:reviewer"
)
APPROVE = {"resume": {"decisions": [{"type": "approve"}]}}
QUESTION = {"question": "Which force?", "choices": ["push", "pull"]}


def token_of(user):
    return next(entry.split(":")[1] for entry in TOKENS.split(",") if entry.startswith(user))


class Client:
    """Calls to a server that is already running."""

    def __init__(self, url):
        self.url = url

    def client(self, user=None):
        return get_sync_client(url=self.url, api_key=None, headers=self._headers(user), timeout=90)

    def get(self, path, user=None, **headers):
        return httpx.get(self.url + path, headers=self._headers(user) | headers)

    def post(self, path, user=None, **body):
        return httpx.post(self.url + path, json=body, headers=self._headers(user), timeout=90)

    def _headers(self, user):
        return {"Authorization": f"Bearer {token_of(user)}"} if user else {}


class Server(Client):
    def __init__(self, folder, variables, command=(*BDOG, "serve")):
        self.folder = folder
        self.environment = clean_environment(BDOG_HOME=str(folder / "home"), **variables)
        self._command = command

    def __enter__(self):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        with (self.folder / "log").open("a") as log:
            command = [*self._command, "--port", str(port)]
            self._process = subprocess.Popen(
                command, cwd=self.folder, env=self.environment, stdout=log, stderr=log
            )
        try:
            wait_for(self._is_up, 180)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        """As kill -9."""
        self._process.kill()
        self._process.wait()

    def interrupt(self):
        """As Ctrl-C."""
        self._process.send_signal(signal.SIGINT)
        self._process.wait(90)

    def resident_megabytes(self):
        """On Linux."""
        pages = Path(f"/proc/{self._process.pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGE_SIZE") / 1e6

    def _is_up(self):
        assert self._process.poll() is None, (self.folder / "log").read_text()
        with suppress(httpx.TransportError):
            return self.get("/ok").is_success


def start(client, given=QUESTION, **context):
    """Runs a question on a new thread. Returns the thread and the output."""
    thread = client.threads.create()["thread_id"]
    return thread, client.runs.wait(thread, "bdog", input=given, context=context)
