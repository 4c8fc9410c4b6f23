import math

import msgspec
import pytest
from msgspec.structs import replace

from likemind.errors import Refused
from likemind.protocol.accounting import Privacy
from likemind.protocol.layout import Block, Layout, total_sigma

COUNTS, PAIRS = Block("counts", 0.2), Block("pairs", 0.8, (4, 1, 7))
TASTES = Block("tastes", 0.2, basis=b"abcdef")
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
        ({"blocks": (PAIRS, Block("tastes", 0.2))}, "wrong basis"),
        ({"blocks": (Block("counts", 0.2, basis=b"abc"), PAIRS)}, "wrong basis"),
        ({"blocks": (TASTES,)}, "does not fit"),
        ({"blocks": (PAIRS, replace(TASTES, basis=b"abcd"))}, "does not fit"),
        ({"blocks": (PAIRS, replace(TASTES, basis=b"abc" * 65))}, "dimensions"),
        ({"blocks": (PAIRS, TASTES), "older": 5}, "cannot be priced"),
        ({"older": 11}, "does not cover"),
        ({"upkeep": 0.81}, "more from old"),
        ({"upkeep": math.nan}, "more from old"),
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


def test_tastes_are_refused_where_members_are_the_unit():
    layout = Layout.scaled([PAIRS, TASTES], 0.8, 10, 10_000, Privacy(), 3)
    assert layout.length == 6 + 6
    with pytest.raises(Refused, match="cannot be priced"):
        layout.check(Privacy(unit="member"), 3)


def test_a_layout_of_the_first_format_keeps_its_noise():
    fields = {"blocks": [{"kind": "counts", "share": 1.0}], "fraction": 0.9, "items": 9, "largest_batch": 9}
    layout = msgspec.convert(fields | {"scale": 1000}, Layout)
    assert layout.trustee_sigma(Privacy(), 3) == 897
    assert layout.sigma(Privacy(), 3) == pytest.approx(1.553, abs=1e-3)
    assert layout.allowance(0.5) == pytest.approx(0.45)
