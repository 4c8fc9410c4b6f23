"""The product of two members' vectors, by exponential ElGamal on secp256k1.

The asker encrypts its vector once, for every mate. A mate multiplies the ciphertexts by its own vector and
adds a fresh encryption of zero, so the reply holds the product and nothing else. The mate learns nothing.
Nothing proves that the asker encrypted an honest vector, so a mate must reply from one that may be read.
"""

import math
import secrets
from collections import defaultdict
from functools import cache

import numpy as np
from btclib_secp256k1 import ecdh, keys

from likemind.errors import Untrustworthy
from likemind.maths.profiles import Ints
from likemind.methods.private_knn.asking import SCALE

# Uncompressed points are twice as long, but a mate reads them without a square root.
POINT_BYTES = 65
REPLY_BYTES = 2 * POINT_BYTES
_BABY_STEPS = 1024
_ORDER = 2**256 - 0x14551231950B75FC4402DA1732FC9BEBF


def query_bytes(dimension: int) -> int:
    return POINT_BYTES * (1 + 2 * dimension)


def encrypt(secret: bytes, vector: Ints) -> bytes:
    """The asker's query: its public key, then two points for each value. `secret` is 32 random bytes."""
    key = int.from_bytes(secret)
    exponents = [key]
    for value in vector.tolist():
        nonce = _nonce()
        # Whoever holds the key can use the generator's precomputed tables for both points.
        exponents += (nonce, value + nonce * key)
    return b"".join(map(_power, exponents))


def reply(query: bytes, vector: Ints) -> bytes:
    """An encryption, under the asker's key, of the product of the query's vector and this one."""
    # Every point is checked, or a refusal would tell the asker where this vector is zero.
    key, *points = _points(query, query_bytes(len(vector)))
    places = defaultdict(list)
    for place in np.flatnonzero(vector).tolist():
        places[int(vector[place])].append(2 * place)
    nonce = _nonce()
    halves = []
    for half, zero in enumerate((_power(nonce), _times(key, nonce))):
        terms = [
            _times(_sum([points[place + half] for place in alike]), value) for value, alike in places.items()
        ]
        halves.append(_sum([zero, *terms]))
    return b"".join(halves)


def decrypt(secret: bytes, answer: bytes, dimension: int) -> int:
    """The product in a reply. One that two rounded unit vectors cannot have is refused."""
    first, second = _points(answer, REPLY_BYTES)
    bound = math.ceil((SCALE + math.sqrt(dimension) / 2) ** 2)
    # The shift keeps every honest product away from the identity, which the library cannot hold.
    shift = bound + 1
    point = _sum([second, _times(first, -int.from_bytes(secret)), _power(shift)])
    baby_steps, giant_step = _steps()
    for passed in range(0, 2 * bound + 1, _BABY_STEPS):
        if rest := baby_steps.get(point):
            if (product := passed + rest - shift) <= bound:
                return product
            break
        point = _sum([point, giant_step])
    raise Untrustworthy("its similarity is out of range")


@cache
def _steps() -> tuple[dict[bytes, int], bytes]:
    generator = point = _power(1)
    logarithms = {}
    for exponent in range(1, _BABY_STEPS + 1):
        logarithms[point] = exponent
        point = _sum([point, generator])
    return logarithms, _power(-_BABY_STEPS)


def _points(data: bytes, size: int) -> list[bytes]:
    if len(data) != size:
        raise Untrustworthy(f"it has {len(data)} bytes where {size} are due")
    points = [data[start : start + POINT_BYTES] for start in range(0, size, POINT_BYTES)]
    if not all(map(keys.pubkey_verify, points)):
        raise Untrustworthy("it holds a point that is not on the curve")
    return points


def _sum(points: list[bytes]) -> bytes:
    try:
        return keys.pubkey_combine(points, compressed=False)
    except ValueError as error:
        raise Untrustworthy("its points cancel each other") from error


def _power(exponent: int) -> bytes:
    return keys.pubkey_from_prvkey(exponent % _ORDER, compressed=False)


def _times(point: bytes, factor: int) -> bytes:
    """In constant time, unlike `keys.pubkey_tweak_mul`: every factor here is a secret."""
    return ecdh.shared_point(point, factor % _ORDER, compressed=False)


def _nonce() -> int:
    return 1 + secrets.randbelow(_ORDER - 1)
