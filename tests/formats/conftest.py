import pytest


@pytest.fixture
def provider(provider):
    """It replies exactly as it did when the releases wrote these debates, to end as they did."""
    provider.holds_schemas = False
    return provider
