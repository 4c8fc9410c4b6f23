from contextlib import closing

import pytest

from tests.clubs import Club, Terminal


@pytest.fixture
def club(tmp_path):
    with closing(Club(tmp_path)) as club:
        yield club


@pytest.fixture
def terminal(tmp_path):
    return Terminal(tmp_path)
