from contextlib import ExitStack
from functools import partial

import pytest


@pytest.fixture
def village_with(club):
    from tests.neighbours.village import Village  # not above, or a missing IPv8 would fail instead of skip

    with ExitStack() as stack:
        yield partial(Village, club, stack)


@pytest.fixture
def village(village_with):
    return village_with()
