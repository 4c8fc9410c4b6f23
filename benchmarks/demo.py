"""The demo's time and memory, and its lists beside a central EASE: `python -m benchmarks.demo DATA`.

Every member of DATA takes part, over real sockets, with 80% of their ratings. The rest judge the lists.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.made_up import save
from benchmarks.model import ndcg, trial_for
from benchmarks.ways import run
from likemind.catalogue.formats.datasets import read_dataset
from likemind.lab import metrics
from likemind.lab.baselines import BASELINES
from likemind.maths.profiles import likes_of
from likemind.maths.ranking import NO_ITEM


def demo(folder, *arguments):
    began = time.perf_counter()
    megabytes = run(folder, "demo", *map(str, arguments))
    return f"{time.perf_counter() - began:.1f} s and at most {megabytes:.0f} MB"


def saved_lists(path, members):
    lists = np.full((members, 10), NO_ITEM)
    user, item, rank = np.loadtxt(path, int, delimiter=",", skiprows=1, usecols=(0, 1, 2)).T
    lists[user[rank <= 10], rank[rank <= 10] - 1] = item[rank <= 10]
    return lists


def main(source):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print(f"The demo without arguments: {demo(folder)}")
        data = read_dataset(source)
        split, trial = trial_for(data, 0)
        save(folder, data.items, split.train)
        cost = demo(folder, "--ratings", folder, "--save", folder / "lists")
        lists = saved_lists(folder / "lists" / "model.recommendations.csv", split.train.members)
    relevant = likes_of(split.test)
    counts = np.diff(relevant.starts)
    live = metrics.ndcg(metrics.hits(lists, relevant)[counts > 0], counts[counts > 0]).mean()
    ease = ndcg(BASELINES["ease"](trial), split)
    print(f"The demo with {split.train.members:,} members: {cost}")
    print(f"nDCG@10 {live:.3f}, against a central EASE's {ease:.3f}: {live / ease:.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
