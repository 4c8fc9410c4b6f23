"""Discoveries beside the best bets: their accuracy, and how much of the catalogue they cover.

python benchmarks/discovery.py DATA [--seeds N]

The model comes from everyone's first round, or from a starter of the other two thirds of the members.
"""

import argparse
from itertools import combinations

import numpy as np

from likemind.catalogue.formats.datasets import read_dataset
from likemind.lab import metrics
from likemind.lab.measure import random_split
from likemind.maths.profiles import Profiles, likes_of
from likemind.maths.ranking import top_items
from likemind.methods.model.building import build_model
from likemind.methods.model.lists import discoveries
from likemind.methods.model.simulation import private_model
from likemind.methods.model.starter import fit_starter
from likemind.methods.simulation import Trial

PIXAR = (
    "Toy Story|Finding Nemo|Up|WALL·E|Monsters, Inc.|The Incredibles|Ratatouille|Inside Out|Toy Story 3|Cars"
)


def compare(model, train, test):
    """The discoveries' nDCG@10 and coverage, as multiples of the best bets', and the best bets' coverage."""
    best, found, relevant = [], [], likes_of(test)
    for member in range(train.members):
        profile = train.rows([member])
        scores = model.scores(profile)[0]
        best.append(top_items(scores, 10, profile.items))
        found.append(discoveries(model, profile, 10, profile.items))
    likes = np.diff(relevant.starts)
    ndcg = [
        metrics.ndcg(metrics.hits(np.array(lists), relevant), likes)[likes > 0].mean()
        for lists in (best, found)
    ]
    covered = [len(np.unique(lists)) for lists in (best, found)]
    return ndcg[1] / ndcg[0], covered[1] / covered[0], covered[0] / train.catalogue_size


def family_films(data):
    """For every four of ten Pixar films, how many of the ten picks are animated or for children."""
    model = build_model(fit_starter(data.profiles, data.scale.lowest), [], len(data.items), 0.5, data.items)
    films = [
        at
        for at, item in enumerate(data.items)
        if item.title in PIXAR.split("|") and "Animation" in item.genres
    ]
    for four in combinations(films, 4):
        profile = Profiles.single(four, [5] * 4, len(data.items))
        picks = top_items(model.scores(profile)[0], 10, profile.items)
        yield sum(not {"Animation", "Children"}.isdisjoint(data.items[pick].genres) for pick in picks)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    data, figures = read_dataset(options.data), {"a round": [], "a starter": []}
    lowest, size = data.scale.lowest, len(data.items)
    for seed in range(options.seeds):
        split = random_split(data.profiles, seed)
        trial = Trial(split.train, (lowest, 5), seed=seed, items=data.items)
        figures["a round"].append(compare(private_model(trial), split.train, split.test))
        own, others = np.split(
            trial.random("club").permutation(split.train.members), [split.train.members // 3]
        )
        model = build_model(fit_starter(data.profiles.rows(others), lowest), [], size, lowest, data.items)
        figures["a starter"].append(compare(model, split.train.rows(own), split.test.rows(own)))
    for name, runs in figures.items():
        ndcg, coverage, covered = np.mean(runs, axis=0)
        print(f"From {name}: {ndcg:.0%} of the nDCG, and {coverage:.1f} times the best bets' {covered:.1%}")
    if counts := list(family_films(data)):
        print(f"Family films in ten, after four by Pixar: {np.mean(counts):.1f}, and at least {min(counts)}")


if __name__ == "__main__":
    main()
