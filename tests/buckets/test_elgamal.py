import numpy as np
import pytest
from btclib_secp256k1 import keys
from hypothesis import example, given, settings
from hypothesis import strategies as st

from likemind.errors import Untrustworthy
from likemind.maths.ranking import directions
from likemind.methods.private_knn import elgamal
from likemind.methods.private_knn.asking import SCALE, fixed_point
from likemind.methods.private_knn.elgamal import POINT_BYTES

SECRET = bytes(range(32))
values = st.floats(-5, 5).map(lambda value: round(value, 3))


def product(asker, mate):
    query = elgamal.encrypt(SECRET, np.array(asker))
    return elgamal.decrypt(SECRET, elgamal.reply(query, np.array(mate)), len(asker))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(values, values), min_size=1, max_size=40))
@example([(0, 0)])
@example([(1, 1)])
@example([(1, -1)])
@example([(1, 0), (0, 1)])
@example([(1, 1), (-1, 1)])
def test_the_secure_similarity_equals_the_plain_one_to_the_fixed_point_step(pairs):
    asker, mate = directions(np.array(pairs, float).T)
    rounded = fixed_point(asker), fixed_point(mate)

    secure = product(*rounded)

    assert secure == rounded[0] @ rounded[1]
    rounding = np.sqrt(len(pairs)) / 2 / SCALE
    assert abs(secure / SCALE**2 - asker @ mate) <= 2 * rounding + rounding**2


def test_products_at_the_edges_of_the_search_table_are_found():
    bound = 65_793
    wanted = [-bound, 1023 - bound, 1024 - bound, 1025 - bound, -1, 0, 1, bound]
    assert [product([1], [value]) for value in wanted] == wanted


def test_equal_values_and_equal_replies_never_look_alike():
    query = elgamal.encrypt(SECRET, np.zeros(4, int))
    points = {query[start : start + POINT_BYTES] for start in range(0, len(query), POINT_BYTES)}
    first, second = (elgamal.reply(query, np.array([3, 0, 0, 1])) for _ in range(2))

    assert len(points) == 9
    assert first[:POINT_BYTES] != second[:POINT_BYTES]
    assert first[POINT_BYTES:] != second[POINT_BYTES:]


@pytest.mark.parametrize("value", [65_794, -65_794, 10**9])
def test_a_product_that_no_unit_vectors_have_is_refused(value):
    with pytest.raises(Untrustworthy):
        product([1], [value])


def test_an_invalid_point_is_refused_even_where_the_mates_vector_is_zero():
    query = elgamal.encrypt(SECRET, np.array([1, 2]))
    with pytest.raises(Untrustworthy, match="not on the curve"):
        elgamal.reply(query[:-1] + bytes([query[-1] ^ 1]), np.array([5, 0]))


def test_a_query_of_the_wrong_size_is_refused():
    with pytest.raises(Untrustworthy, match="bytes"):
        elgamal.reply(elgamal.encrypt(SECRET, np.array([1, 2])), np.array([1, 2, 3]))


def test_points_that_cancel_are_refused():
    point = keys.pubkey_from_prvkey(SECRET, compressed=False)
    query = 3 * point + 2 * keys.pubkey_negate(point, compressed=False)
    with pytest.raises(Untrustworthy, match="cancel"):
        elgamal.reply(query, np.array([1, 1]))
