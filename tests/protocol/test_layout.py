import math

import pytest
from msgspec.structs import replace

from likemind.errors import Refused
from likemind.protocol.accounting import Privacy
from likemind.protocol.layout import Block, Layout, total_sigma

COUNTS, PAIRS = Block("counts", 0.2), Block("pairs", 0.8, (4, 1, 7))
GOOD = Layout.scaled([COUNTS, PAIRS], 0.8, 10, 10_000, Privacy(), 3)


def test_length():
    assert GOOD.length == 10 + 6


@pytest.mark.parametrize("epsilon", [0.01, 4, 100, math.inf])
@pytest.mark.parametrize("batch", [1, 10_000, 4_000_000])
def test_the_largest_sum_and_its_noise_fit(epsilon, batch):
    privacy = Privacy(epsilon)
    layout = Layout.scaled([Block("counts", 1.0)], 0.81, 10, batch, privacy, 3)
    assert layout.scale * (batch * 0.9 + 10 * total_sigma(privacy, 3)) < 2**31


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"blocks": ()}, "blocks"),
        ({"blocks": (COUNTS, COUNTS)}, "repeats a block"),
        ({"blocks": (COUNTS, Block("pairs", 0.8, (1, 2, 1)))}, "repeats an item"),
        ({"blocks": (COUNTS, Block("pairs", 0.8, (1, 10)))}, "does not cover"),
        ({"blocks": (COUNTS, Block("pairs", 0.8, (-1, 9)))}, "does not cover"),
        ({"blocks": (COUNTS, Block("pairs", 0.8))}, "wrong items"),
        ({"blocks": (Block("counts", 0.2, (1,)),)}, "wrong items"),
        ({"blocks": (Block("counts", 0.21), PAIRS)}, "shares"),
        ({"blocks": (Block("counts", -0.2), PAIRS)}, "shares"),
        ({"blocks": (Block("counts", math.nan), PAIRS)}, "shares"),
        ({"fraction": 1.01}, "shares"),
        ({"fraction": math.nan}, "shares"),
        ({"items": 0}, "cells"),
        ({"items": 10**12}, "cells"),
        ({"items": 10**12, "blocks": (PAIRS,)}, "cells"),
        ({"largest_batch": 0}, "largest batch"),
        ({"largest_batch": 20_000}, "overflow"),
        ({"scale": GOOD.scale + 1}, "overflow"),
        ({"scale": -5}, "overflow"),
        ({"scale": 10}, "not sound"),
    ],
)
def test_unsafe_layouts_are_refused(change, fault):
    with pytest.raises(Refused, match=fault):
        replace(GOOD, **change).check(Privacy(), 3)


def test_one_trustee_is_too_few():
    with pytest.raises(Refused, match="two trustees"):
        GOOD.check(Privacy(), 1)
