"""A community's life: twelve seasons on bare ids, beside an EASE that is retrained in each.

python -m benchmarks.seasons {life,club} DATA [--seeds N]

In `life`, half of the members and half of the titles are there from the start, and the rest arrive
evenly. A rating is made once both have arrived: 60% in that season, 60% of the rest in the next, and so on.
Ids are shuffled.

In `club`, 25 members are drawn from DATA, and the rest are their starter. The lists are those of the members
who have not rated the title in question.
"""

import argparse
from collections import defaultdict

import numpy as np
import pandas

from likemind.catalogue.formats.datasets import read_dataset
from likemind.lab.evaluation import evaluate
from tests.small_club import CLUB, SmallClub

SEASONS, AT_THE_START, AT_ONCE = 12, 0.5, 0.6
CLUBS_A_SEED, LONG_DIARY = 10, 200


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


def club(data, seeds):
    lengths = np.diff(data.profiles.starts)
    for label, fewest in {"any members": 0, f"members with {LONG_DIARY} ratings or more": LONG_DIARY}.items():
        figures = defaultdict(list)
        for seed in range(CLUBS_A_SEED * seeds.start, CLUBS_A_SEED * seeds.stop):
            random = np.random.default_rng(seed)
            members = random.permutation(np.flatnonzero(lengths >= fewest))[:CLUB]
            public = data.profiles.rows(np.setdiff1d(np.arange(data.profiles.members), members))
            drawn = SmallClub(data.profiles.rows(members), public, data.items, data.scale.lowest, seed)
            for name, value in (drawn.first_season() | drawn.ten_seasons()).items():
                figures[name].append(value)
        print(label, *(f"  {name:60}{np.mean(values):6.2f}" for name, values in figures.items()), sep="\n")


def main():
    parts = {part.__name__: part for part in (life, club)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("data", help="a ratings file, a MovieLens folder or a data set's name")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    parts[options.part](read_dataset(options.data), range(options.seeds))


if __name__ == "__main__":
    main()
