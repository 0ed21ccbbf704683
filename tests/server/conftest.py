import pytest

from tests.fakes.provider import FakeProvider
from tests.server.running import TOKENS, Server


@pytest.fixture(scope="module")
def shared_provider():
    with FakeProvider() as fake:
        yield fake


@pytest.fixture
def model(shared_provider):
    shared_provider.seen.clear()
    shared_provider.plan()
    return shared_provider


@pytest.fixture(scope="module")
def guarded(shared_provider, tmp_path_factory):
    """`bdog serve` with tokens and caps."""
    rules = {"BDOG_TOKENS": TOKENS, "BDOG_MAX_ROUNDS": "3", "BDOG_ALLOWED_MODELS": "openai:other"}
    with Server(
        tmp_path_factory.mktemp("guarded"), shared_provider.environment() | rules
    ) as server:
        yield server
