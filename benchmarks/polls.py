"""How a poll's winner is really rated, beside the most popular title and the one with the best mean.

python benchmarks/polls.py DATA [--seeds N]

Each group of five is drawn member by member, so that all five have rated at least five titles in the
held-out half of the ratings, and chooses among those. Ballots come from the private model of the other half.
"""

import argparse

import numpy as np

from likemind.catalogue.formats.datasets import read_dataset
from likemind.limits import POLL_TITLES
from likemind.member.ballots import HATED, fit_for_the_group
from likemind.methods.model.simulation import private_model
from likemind.methods.simulation import Trial

GROUP, GROUPS, FEWEST_TITLES = 5, 1000, 5


def dense(profiles):
    stars = np.full((profiles.members, profiles.catalogue_size), np.nan, np.float32)
    stars[np.repeat(np.arange(profiles.members), np.diff(profiles.starts)), profiles.items] = profiles.stars
    return stars


def groups(real, random):
    raters = np.ascontiguousarray(~np.isnan(real).T)
    everyone = np.flatnonzero(raters.sum(axis=0) >= FEWEST_TITLES)
    while True:
        group, titles = [], np.arange(real.shape[1])
        while len(group) < GROUP:
            able = np.flatnonzero(raters[titles].sum(axis=0) >= FEWEST_TITLES) if group else everyone
            able = able[~np.isin(able, group)]
            if not len(able):
                break
            group.append(random.choice(able))
            titles = titles[raters[titles, group[-1]]]
        else:
            yield np.array(group), random.permutation(titles)[:POLL_TITLES]


def winners(data, seed):
    """For each group and each way to choose, the five real ratings of its winner."""
    random = np.random.default_rng(seed)
    is_held_out = random.random(len(data.profiles.items)) < 0.5
    train, test = data.profiles.where(~is_held_out), data.profiles.where(is_held_out)
    model = private_model(Trial(train, (data.scale.lowest, 5), seed=seed, items=data.items))
    real, size = dense(test), train.catalogue_size
    raters = np.bincount(train.items, minlength=size)
    means = np.bincount(train.items, train.stars, size) / np.maximum(raters, 1)
    for _, (group, titles) in zip(range(GROUPS), groups(real, random), strict=False):
        voters = np.repeat(np.arange(GROUP), len(titles))
        ballots = model.stars(train.rows(group), voters, np.tile(titles, GROUP)).reshape(GROUP, -1).round(1)
        totals = ballots.mean(axis=0), (ballots <= HATED).mean(axis=0)
        scores = {
            "The poll": fit_for_the_group(*totals),
            "The poll, without misery": totals[0],
            "The most popular": raters[titles],
            "The best mean, in the clear": means[titles],
            "At random": np.zeros(len(titles)),
        }
        yield {way: real[group, titles[np.argmax(score)]] for way, score in scores.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    data = read_dataset(options.data)
    polls = [poll for seed in range(options.seeds) for poll in winners(data, seed)]
    print(f"{len(polls):,} groups")
    for way in polls[0]:
        stars = np.array([poll[way] for poll in polls])
        lowest = stars.min(axis=1)
        print(
            f"{way}: mean {stars.mean():.2f}, lowest {lowest.mean():.2f}, "
            f"someone hates it {np.mean(lowest <= HATED):.1%}"
        )


if __name__ == "__main__":
    main()
