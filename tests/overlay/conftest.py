from contextlib import closing

import pytest


@pytest.fixture
def network():
    from tests.overlay.network import Network  # not above, or a missing IPv8 would fail instead of skip

    with closing(Network(relays=14, proof_hold=0)) as network:
        yield network
