"""CPU time to compare one member with a bucket: ElGamal as Likemind runs it, beside Paillier (`phe`).

Each figure covers the asker's query, every mate's reply and the asker's decryption of them all.
Run it with `python benchmarks/private_knn.py`; `phe` is several times slower without `gmpy2`.
"""

import argparse
import json
import os
import time

import numpy as np
from phe import paillier, util

from likemind.maths.ranking import directions
from likemind.methods.private_knn import asking, elgamal

PAILLIER_BITS = 2048
TASTE_DIMENSION = 16


def with_elgamal(asker, mates):
    secret = os.urandom(32)
    query = elgamal.encrypt(secret, asker)
    return [elgamal.decrypt(secret, elgamal.reply(query, mate), len(asker)) for mate in mates]


def with_paillier(asker, mates, public, private):
    query = [public.encrypt(value) for value in asker.tolist()]
    products = []
    for mate in mates:
        answer = sum(query[item] * int(mate[item]) for item in np.flatnonzero(mate))
        answer.obfuscate()
        products.append(private.decrypt(answer))
    return products


def cpu_seconds(compare, vectors, *keys):
    asker, *mates = asking.fixed_point(directions(vectors))
    started = time.process_time()
    products = compare(asker, mates, *keys)
    seconds = time.process_time() - started
    assert products == [asker @ mate for mate in mates]
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mates", type=int, default=50)
    parser.add_argument("--catalogue", type=int, default=1682)
    parser.add_argument("--ratings", type=int, default=100, help="for each member")
    options = parser.parse_args()
    random = np.random.default_rng(0)
    shape = (options.mates + 1, options.catalogue)
    ratings = random.integers(-2, 3, shape) * (random.random(shape) < options.ratings / options.catalogue)
    tastes = random.normal(size=(options.mates + 1, TASTE_DIMENSION))

    keys = paillier.generate_paillier_keypair(n_length=PAILLIER_BITS)
    seconds = {
        "ElGamal, taste space (default)": cpu_seconds(with_elgamal, tastes),
        "ElGamal, catalogue (paper preset)": cpu_seconds(with_elgamal, ratings),
        "Paillier, catalogue": (peer := cpu_seconds(with_paillier, ratings, *keys)),
    }
    results = {
        name: {"cpu_seconds": round(spent, 3), "times_less_than_paillier": round(peer / spent, 1)}
        for name, spent in seconds.items()
    }
    print(json.dumps({**vars(options), "gmpy2": util.HAVE_GMP, **results}, indent=2))


if __name__ == "__main__":
    main()
