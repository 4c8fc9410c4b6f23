"""A starter stays small, and says the same, however long its tail."""

import msgspec
import numpy as np
import pytest

from likemind.catalogue.formats.datasets import read_dataset
from likemind.errors import Untrustworthy
from likemind.methods.model import starter
from likemind.methods.model.starter import decode_starter, dimensions_for, fit_starter
from tests.planted import planted

PROFILES = planted(members=300, items=120, ratings_each=20).profiles


def test_the_largest_named_starter_has_as_many_dimensions_as_a_small_one():
    assert dimensions_for(84_000) == dimensions_for(1_000) == 192


def test_rarely_rated_items_keep_only_their_leading_dimensions(monkeypatch):
    whole = fit_starter(PROFILES, 1)
    monkeypatch.setattr(starter, "_WIDEST_ITEMS", 0.2)
    cut = fit_starter(PROFILES, 1)
    wide, narrow = decode_starter(whole), decode_starter(cut)
    widths = np.frombuffer(msgspec.msgpack.decode(cut)["widths"], "u1").astype(int)
    assert (np.diff(widths[np.argsort(wide.counts)]) >= 0).all() and len(cut) < 0.7 * len(whole)
    for width, ours, theirs in zip(widths, narrow.factors, wide.factors, strict=True):
        assert not ours[width:].any()
        assert ours[:width] == pytest.approx(theirs[:width], abs=float(np.abs(theirs).max()) / 127)
    weights = (wide.factors**2).sum(axis=0)
    assert (weights[1:] <= 1.01 * weights[:-1]).all()


def test_a_starter_of_format_1_is_read():
    arrays = {"counts": ([2, 1], "<f4"), "stars": ([9, 3], "<f4"), "factors": ([[1.5], [-0.25]], "<f2")}
    fields = {name: np.array(*array).tobytes() for name, array in arrays.items()}
    read = decode_starter(msgspec.msgpack.encode({"members": 2, "dimensions": 1} | fields), 3)
    assert (read.items, read.factors.tolist(), read.stars.tolist()) == (2, [[1.5], [-0.25], [0]], [9, 3, 0])


@pytest.mark.parametrize(
    "change",
    [
        {"widths": b"\xff" * 120},
        {"widths": b"\x01"},
        {"widths": bytes(120), "factors": b"\x01"},
        {"steps": np.full(120, np.nan, "<f4").tobytes()},
        {"steps": np.full(120, 1e38, "<f4").tobytes()},
        {"steps": b""},
        {"dimensions": 256, "factors": b"", "widths": bytes(2**18)}
        | dict.fromkeys(("counts", "stars", "steps"), bytes(2**20)),
    ],
    ids=range(7),
)
def test_impossible_factors_are_refused(change):
    fields = msgspec.msgpack.decode(fit_starter(PROFILES, 1))
    with pytest.raises(Untrustworthy, match="starter"):
        decode_starter(msgspec.msgpack.encode(fields | change))


def test_a_long_starter_keeps_the_titles_that_are_most_rated_for_their_age(club, tmp_path):
    raters = {
        "Alien (1979)": 12,
        "Brazil (1985)": 3,
        "Heat (1995)": 11,
        "Past Lives (2023)": 1,
        "Ran (1985)": 9,
    }
    path, told = tmp_path / "ratings.csv", []
    rows = (f"{member},{title},{len(title) % 5 + 1}\n" for title, n in raters.items() for member in range(n))
    path.write_text("user,title,rating\n" + "".join(rows))
    node = club.found(
        seats=False, starter=read_dataset(path), catalogue=(), most_titles=3, tell=told.append
    ).organiser
    assert [item.title for item in node.catalogue.get(range(len(node.catalogue)))] == [
        "Alien",
        "Heat",
        "Past Lives",
    ]
    published = decode_starter(node.device.public.database.value("SELECT starter FROM starters"))
    assert (published.counts.tolist(), published.stars.tolist()) == ([12, 11, 1], [36, 22, 3])
    assert "3 of 5 titles" in told[0] and "66.7%" in told[0]
