from contextlib import closing

import pytest

from tests.chain.clubs import ServedClub


@pytest.fixture
def on_chain(tmp_path, anvil):
    with closing(ServedClub(tmp_path, anvil)) as club:
        yield club


@pytest.fixture
def on_ipfs(tmp_path, swarm):
    with closing(ServedClub(tmp_path, peers=swarm)) as club:
        yield club
