from contextlib import closing

import pytest

from tests.overlay.network import Network


@pytest.fixture
def network():
    with closing(Network(relays=14, proof_hold=0)) as network:
        yield network
