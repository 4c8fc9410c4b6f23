"""A community's life: twelve seasons on bare ids, beside an EASE that is retrained in each.

python benchmarks/seasons.py life DATA [--seeds N]

Half of the members and half of the titles are there from the start, and the rest arrive evenly. A rating is
made once both have arrived: 60% in that season, 60% of the rest in the next, and so on. Ids are shuffled.
"""

import argparse

import numpy as np
import pandas

from likemind.catalogue.formats.datasets import read_dataset
from likemind.lab.evaluation import evaluate

SEASONS, AT_THE_START, AT_ONCE = 12, 0.5, 0.6


def with_arrivals(data, seed):
    """The ratings that are made within the twelve seasons, with their times in seasons."""
    random, profiles = np.random.default_rng([seed, SEASONS]), data.profiles
    members, items = (
        random.integers(1, SEASONS, size) * (random.random(size) >= AT_THE_START)
        for size in (profiles.members, profiles.catalogue_size)
    )
    seasons = np.maximum(members[profiles.owners], items[profiles.items])
    times = seasons + random.geometric(AT_ONCE, len(seasons)) - 1 + random.random(len(seasons))
    columns = {
        "user": random.permutation(profiles.members)[profiles.owners],
        "item": random.permutation(profiles.catalogue_size)[profiles.items],
        "rating": data.scale.from_stars(profiles.stars),
        "timestamp": (1e9 + times * 90 * 86_400).astype(np.int64),
    }
    return pandas.DataFrame(columns)[times < SEASONS]


def life(data, seeds):
    shares = []
    for seed in seeds:
        seasons = evaluate(with_arrivals(data, seed), seasons=SEASONS, baselines="ease", seed=seed).seasons
        shares.append([results[0].share_of_ease.mean for results in seasons.results])
        print(f"seed {seed}:", *(f"{share:6.1%}" for share in shares[-1]), flush=True)
    print(f"model / EASE: mean {np.mean(shares):.1%}, last four {np.mean(np.array(shares)[:, -4:]):.1%}")


def main():
    parts = {part.__name__: part for part in (life,)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("data", help="a ratings file, a MovieLens folder or a data set's name")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    parts[options.part](read_dataset(options.data), range(options.seeds))


if __name__ == "__main__":
    main()
