"""nDCG@10 and linking for `neighbours`, beside the first paper's own configuration on the same splits.

Run it with `python benchmarks/neighbours.py ml-100k`. Settings are chosen with `--validation`, which splits
the training ratings again and leaves the test ratings alone.
"""

import argparse

import numpy as np

from likemind.catalogue.formats.datasets import read_dataset
from likemind.cli.output import say, table
from likemind.lab.audit.profiles import link_records
from likemind.lab.measure import measure, random_split, simulate
from likemind.methods.neighbours.settings import MOST_TIPS
from likemind.methods.simulation import Trial

ONE_ALIAS = {"aliases": "one", "tips": MOST_TIPS, "lifetime_likes": 10**6, "similarity": "overlap"}
CONFIGURATIONS = {
    "default": {},
    "one alias": ONE_ALIAS | {"bucket_size": 1},
    "one alias, nearest 50": ONE_ALIAS | {"neighbours": 50},
}


def figures(trial, split):
    simulation = simulate("neighbours", trial)
    found, learnt = link_records(trial, simulation.published().records)
    counts = simulation.figures()
    ndcg = measure(simulation, split, trial.scale).ndcg.mean
    return ndcg, counts["neighbours"], counts["aliases met"], found.success.mean, learnt.success.mean


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--validation", action="store_true")
    arguments = parser.parse_args()

    dataset, results = read_dataset(arguments.data), {name: [] for name in ("paper", *CONFIGURATIONS)}
    for seed in range(arguments.splits):
        split = random_split(dataset.profiles, seed)
        if arguments.validation:
            split = random_split(split.train, seed + arguments.splits)
        results["paper"].append(figures(Trial(split.train, seed=seed, preset="paper"), split))
        trial = Trial(split.train, (dataset.scale.lowest, 5), seed=seed)
        for name, settings in CONFIGURATIONS.items():
            results[name].append(figures(trial.with_settings("neighbours", **settings), split))

    means = {name: np.mean(runs, axis=0) for name, runs in results.items()}
    rows = [
        (
            name,
            f"{ndcg:.3f}",
            f"{ndcg / means['paper'][0]:.2f}",
            f"{used:.0f}",
            f"{met:.0f}",
            f"{found:.0%}",
            f"{learnt:.2f}",
        )
        for name, (ndcg, used, met, found, learnt) in means.items()
    ]
    say(*table(["", "nDCG@10", "Over paper", "Aliases used", "Aliases met", "Found", "Likes learnt"], rows))


if __name__ == "__main__":
    main()
