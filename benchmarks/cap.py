"""What each cap on a member's weight costs in accuracy, and what it takes from the padded-batch attack.

python benchmarks/cap.py DATA [--seeds N] [--caps K ...]

Accuracy is measured on a validation part of each training split, so the cap is chosen without test ratings.
"""

import argparse
import math
import statistics
from dataclasses import replace

import numpy as np

from likemind.catalogue.formats.datasets import read_dataset
from likemind.lab.audit.padding import pad_batches
from likemind.lab.baselines import BASELINES
from likemind.lab.measure import measure, random_split
from likemind.methods.model.simulation import private_model, simulate
from likemind.methods.simulation import Trial
from likemind.secure_sum import encoding

CLUB, KEEN, RATED_BY = 25, 400, 15


def placed(trial, fewest):
    """In a club whose members have `fewest` ratings or more, whether each item that most rated is placed."""
    members = np.flatnonzero(np.diff(trial.train.starts) >= fewest)
    club = trial.train.rows(trial.random("club").permutation(members)[:CLUB])
    known = np.flatnonzero(np.bincount(club.items) >= RATED_BY)
    return private_model(replace(trial, train=club)).popularity[known] > 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a ratings file, a MovieLens folder or a data set's name")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--caps", type=float, nargs="+", default=[400, 200, 150, 100, 50, 25])
    options = parser.parse_args()
    data, seeds = read_dataset(options.data), range(options.seeds)
    trials = [Trial(data.profiles, (data.scale.lowest, 5), seed=seed, items=data.items) for seed in seeds]
    splits = [random_split(random_split(data.profiles, seed).train, 100 + seed) for seed in seeds]

    def ndcg(method):
        runs = zip(trials, splits, strict=True)
        return np.array([measure(method(replace(t, train=s.train)), s).ndcg.mean for t, s in runs])

    central, uncapped = ndcg(BASELINES["ease"]), None
    for cap in (math.inf, *options.caps):
        encoding.CAP = cap
        points = 100 * ndcg(simulate) / central
        uncapped = points if uncapped is None else uncapped
        error = statistics.stdev(points - uncapped) / math.sqrt(len(seeds))
        print(f"cap {cap:g}: {points.mean():.1f}% of EASE, {(points - uncapped).mean():+.1f} ± {error:.1f}")
        for fewest in (1, KEEN):
            share = np.concatenate([placed(trial, fewest) for trial in trials]).mean()
            print(f"  placed, of what {RATED_BY} of {CLUB} rated, each with {fewest}+ ratings: {share:.0%}")
        for each in pad_batches(trials[0]):
            genres = "" if each.genres is None else f", genres {each.genres:.2f}"
            print(f"  {each.rounds}, {each.fewest}+ ratings: picked out {each.picked_out.mean:.0%}{genres}")


if __name__ == "__main__":
    main()
