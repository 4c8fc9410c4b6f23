from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.servers"]

# The same examples on every run, and no limit on their time.
settings.register_profile("steady", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("steady")


@pytest.fixture
def club(tmp_path):
    from tests.clubs import Club

    with closing(Club(tmp_path)) as club:
        yield club


@pytest.fixture
def terminal(tmp_path):
    from tests.clubs import Terminal

    return Terminal(tmp_path)
