import pytest

from tests.jobs.batch.office import Office


@pytest.fixture
def office(tmp_path, provider, bdog):
    office = Office(tmp_path, provider, bdog)
    office.add("jan/a.png", 10)
    office.add("jan/b.png", 11)
    return office
