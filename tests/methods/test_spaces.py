import msgspec
import numpy as np
import pytest

from likemind.errors import Untrustworthy
from likemind.maths.lsh import hyperplanes
from likemind.maths.profiles import Profiles
from likemind.methods.model.model import Model
from likemind.methods.spaces import CentredRatings, FilledRatings, TasteSpace

PROFILES = Profiles.from_ratings([0, 0, 0, 2, 2], [0, 2, 4, 1, 3], [5, 1, 4, 4, 3], 3, 5)
BASIS = np.random.default_rng(0).standard_normal((4, 3)).astype(np.float32)


@pytest.mark.parametrize(
    ("space", "vectors"),
    [
        (CentredRatings(4), [[2, 0, -2, 0], [0, 0, 0, 0], [0, 0.5, 0, -0.5]]),
        (FilledRatings(4, 3.0), [[5, 3, 1, 3], [3, 3, 3, 3], [3, 4, 3, 3]]),
        (FilledRatings(4, np.array([1.0, 2, 3, 4])), [[5, 2, 1, 4], [1, 2, 3, 4], [1, 4, 3, 3]]),
    ],
)
def test_projections_equal_those_of_dense_vectors_without_newer_items(space, vectors):
    planes = hyperplanes(1, space.dimension, 6)
    assert space.project(PROFILES, planes) == pytest.approx(np.array(vectors) @ planes.T)


@pytest.mark.parametrize("space", [TasteSpace(BASIS), CentredRatings(7), FilledRatings(7, 3.0)])
def test_a_member_alone_is_projected_as_among_others(space):
    planes = hyperplanes(1, space.dimension, 6)
    alone = [space.project(PROFILES.rows([member]), planes)[0] for member in range(3)]
    assert np.array(alone) == pytest.approx(space.project(PROFILES, planes), abs=1e-5)


def test_directions_tell_how_a_like_moves_a_taste_vector():
    space, planes = TasteSpace(BASIS), hyperplanes(1, 3, 6)
    one_like_each = Profiles.from_ratings(range(5), range(5), [5] * 5, 5, 5)
    assert np.allclose(space.directions(planes, 5).T, space.project(one_like_each, planes), atol=1e-5)


def test_there_is_no_taste_space_without_a_model():
    assert TasteSpace.of(Model.empty()) is None


def test_a_basis_survives_its_blob():
    assert np.array_equal(TasteSpace.decode(TasteSpace(BASIS).encode()).basis, BASIS)


@pytest.mark.parametrize(
    "blob",
    [
        b"",
        b"\xc1",
        msgspec.msgpack.encode((0, b"")),
        msgspec.msgpack.encode((2, b"")),
        msgspec.msgpack.encode((2, bytes(13))),
        msgspec.msgpack.encode((5, bytes(16))),
        msgspec.msgpack.encode((10_000, bytes(40_000))),
        TasteSpace(BASIS * np.nan).encode(),
        TasteSpace(BASIS * 1e30).encode(),
    ],
)
def test_a_bad_basis_is_refused(blob):
    with pytest.raises(Untrustworthy):
        TasteSpace.decode(blob)


def test_a_basis_agrees_with_its_mirror_image_but_not_with_one_that_singles_out_an_item():
    space, probing = TasteSpace(BASIS), BASIS.copy()
    probing[2] *= 3
    assert space.agrees_with(TasteSpace(np.vstack([BASIS * [1, -1, 1] + 1e-5, np.zeros((2, 3))])))
    assert not TasteSpace(probing).agrees_with(space)
    assert not TasteSpace(BASIS[:, :2]).agrees_with(space)
