from contextlib import ExitStack
from functools import partial

import pytest

from tests.neighbours.village import Village


@pytest.fixture
def village_with(club):
    with ExitStack() as stack:
        yield partial(Village, club, stack)


@pytest.fixture
def village(village_with):
    return village_with()
