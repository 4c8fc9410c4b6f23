"""The private model beside central recommenders: accuracy, a small club, and speed.

python benchmarks/model.py {accuracy,stars,club,speed} DATA [--seeds N] [--svdpp]

Needs `implicit` and `scikit-surprise`. Set OMP_NUM_THREADS=1 and OPENBLAS_NUM_THREADS=1: times are CPU time.
"""

import argparse
import math
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_matrix

from likemind import Node
from likemind.catalogue.formats.datasets import read_dataset
from likemind.lab.baselines import BASELINES
from likemind.lab.measure import Split, measure, random_split, recommend
from likemind.maths.profiles import likes_of
from likemind.maths.ranking import top_items
from likemind.methods.model.model import stored_model
from likemind.methods.model.simulation import ModelSimulation, Rounds, private_model, seeded_noise, simulate
from likemind.methods.model.starter import fit_starter
from likemind.methods.simulation import Trial
from likemind.protocol.accounting import Privacy

CLUB, STARTER, CLUBS_A_SEED = 40, 400, 5
OUTSIDE_THE_STARTER, LOVED_BY = 0.7, 0.3
FEWEST_TURNS, LEAST_MILLISECONDS, MEMBERS_TIMED = 5, 3_000, 300


def trial_for(data, seed):
    split = random_split(data.profiles, seed)
    return split, Trial(split.train, (data.scale.lowest, 5), seed=seed, items=data.items)


def ndcg(simulation, split):
    return measure(simulation, split).ndcg.mean


def accuracy(data, seed, options):
    split, trial = trial_for(data, seed)
    central, once = ndcg(BASELINES["ease"](trial), split), ndcg(simulate(trial), split)
    yield "nDCG@10, central EASE", central
    yield "nDCG@10, model", once
    yield "model / EASE", once / central
    for name, other in {
        "model on bare ids": simulate(replace(trial, items=())),
        "model without noise": simulate(replace(trial, privacy=Privacy(math.inf))),
        "model protecting members": simulate(replace(trial, privacy=Privacy(unit="member"))),
        "popular": BASELINES["popular"](trial),
    }.items():
        yield f"{name} / EASE", ndcg(other, split) / central
    yield "four doubling rounds / one", ndcg(simulate(trial.with_settings("model", rounds=4)), split) / once
    yield "kB sent by a member", simulate(trial).bytes_sent / 1000


def surprise_fit(name, trial, split):
    """Returns the work to time: fitting, then predicting every test rating."""
    import pandas
    import surprise

    train, test = split.train, split.test
    frame = pandas.DataFrame({"user": train.owners, "item": train.items, "rating": train.stars})
    ratings = surprise.Dataset.load_from_df(frame, surprise.Reader(rating_scale=trial.scale))
    trainset, pairs = (
        ratings.build_full_trainset(),
        list(zip(test.owners.tolist(), test.items.tolist(), strict=True)),
    )

    def work():
        algorithm = getattr(surprise, name)(random_state=trial.seed).fit(trainset)
        return np.array([algorithm.predict(*pair).est for pair in pairs])

    return work


def stars(data, seed, options):
    split, trial = trial_for(data, seed)
    predictions = {"model": simulate(trial).predict(split.test.owners, split.test.items)}
    for name in ("SVD", "SVDpp") if options.svdpp else ("SVD",):
        predictions[name] = surprise_fit(name, trial, split)()
    for name, predicted in predictions.items():
        yield f"MAE, {name}", np.abs(predicted - split.test.stars).mean()
        yield f"RMSE, {name}", np.sqrt(np.mean((predicted - split.test.stars) ** 2))


def club(data, seed, options):
    whole, trial = trial_for(data, seed)
    for draw in range(CLUBS_A_SEED):
        members = trial.random(f"club {draw}").permutation(data.profiles.members)
        split = Split(whole.train.rows(members[:CLUB]), whole.test.rows(members[:CLUB]))
        public = whole.train.rows(members[CLUB : CLUB + STARTER])
        rounds = club_rounds(trial, split.train, public, draw)
        alone = ndcg(ModelSimulation(rounds), split)
        rounds.update()
        together = ndcg(ModelSimulation(rounds), split)
        yield "nDCG@10, starter alone", alone
        yield "nDCG@10, starter and club", together
        yield "nDCG@10, the difference", together - alone
        yield (
            "nDCG@10, central EASE on the club",
            ndcg(BASELINES["ease"](replace(trial, train=split.train)), split),
        )
        yield from recent_items(trial, data.profiles.rows(members[:CLUB]), public, draw)


def recent_items(trial, own, public, draw):
    """The starter ends at the year that leaves most of the club's ratings outside it."""
    years = np.array([item.year or 0 for item in trial.items])
    recent = years >= np.quantile(years[own.items], 1 - OUTSIDE_THE_STARTER, method="lower")
    if recent.all():
        return
    public = public.where(~recent[public.items])
    rounds = club_rounds(trial, own, public, draw)
    rounds.update()
    lists = recommend(ModelSimulation(rounds), own, 10).items
    loved = np.flatnonzero(
        recent & (np.bincount(likes_of(own).items, minlength=len(years)) >= LOVED_BY * CLUB)
    )
    if len(loved):
        yield "recent items that 30% of the club loved, and are in some top ten", np.isin(loved, lists).mean()
    yield "picks that are recent", recent[lists].mean()
    yield "picks that nobody rated", 1 - np.isin(lists, np.union1d(own.items, public.items)).mean()


def club_rounds(trial, own, public, draw):
    lowest, noise = trial.scale[0], seeded_noise(trial.privacy, trial.trustees, 1000 * trial.seed + draw)
    return Rounds(own, lowest, trial.privacy, trial.trustees, noise, fit_starter(public, lowest), trial.items)


def race(name, ours, theirs, times=1, clock=time.process_time):
    """Median times, taking turns so that other load slows both alike. Short work gets more turns."""
    taken = [], []
    while len(taken[0]) < FEWEST_TURNS or sum(map(sum, taken)) * times < LEAST_MILLISECONDS:
        for work, record in zip((ours, theirs), taken, strict=True):
            started = clock()
            work()
            record.append((clock() - started) * 1000 / times)
    ours, theirs = map(statistics.median, taken)
    yield f"{name}: ms", ours
    yield f"{name}: the peer's ms", theirs
    yield f"{name}: the peer's time / ours", theirs / ours


def speed(data, seed, options):
    from implicit.cpu.als import AlternatingLeastSquares

    split, trial = trial_for(data, seed)
    train, test = split.train, split.test
    matrix = csr_matrix(train.matrix(np.ones(len(train.items), np.float32)))
    als = AlternatingLeastSquares(factors=64, iterations=15, num_threads=1, random_state=seed)

    def their_lists():
        als.user_factors = als.item_factors = None
        als.fit(matrix, show_progress=False)
        als.recommend(np.arange(train.members), matrix, N=10)

    yield from race(
        "build and list, beside ALS", lambda: recommend(simulate(replace(trial)), train, 10), their_lists
    )
    yield from race(
        "fit and predict, beside SVD",
        lambda: simulate(replace(trial)).predict(test.owners, test.items),
        surprise_fit("SVD", trial, split),
    )
    model, members = private_model(trial), range(min(MEMBERS_TIMED, train.members))
    profiles, rows = [train.rows([member]) for member in members], [matrix[member] for member in members]

    def their_ranking():
        return [als.recommend(member, rows[member], N=10, recalculate_user=True) for member in members]

    def ranking_by(model):
        return lambda: [top_items(model.scores(profile)[0], 10, profile.items) for profile in profiles]

    yield from race("rank for one member, beside ALS", ranking_by(model), their_ranking, len(members))
    typical = sorted(profiles, key=lambda profile: len(profile.items))[len(profiles) // 2]
    with tempfile.TemporaryDirectory() as home, Node.open(home) as node:
        node.create("Benchmark", starter=data)
        listed = node.catalogue.get(range(len(data.items)))
        assert [item.id for item in listed] == [item.id for item in data.items], "positions differ"
        yield from race(
            "rank by a starter, beside ALS",
            ranking_by(stored_model(node.device.public)),
            their_ranking,
            len(members),
        )
        for item, rating in zip(typical.items, typical.stars, strict=True):
            node.rate(data.items[item].id, node.scale.from_stars(rating))
        yield from race(
            "Node.recommend, beside ALS",
            lambda: [node.recommend(10) for _ in members],
            their_ranking,
            len(members),
        )
        yield from race(
            "likemind recommend, beside importing NumPy",
            lambda: python("-m", "likemind", "--home", home, "recommend"),
            lambda: python("-c", "import numpy"),
            clock=lambda: sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]),
        )


def python(*arguments):
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)


def main():
    parts = {part.__name__: part for part in (accuracy, stars, club, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("data", help="a ratings file, a MovieLens folder or a data set's name")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--svdpp", action="store_true", help="add SVD++ to `stars`; it takes minutes")
    options = parser.parse_args()
    data, figures = read_dataset(options.data), defaultdict(list)
    for seed in range(options.seeds):
        for name, value in parts[options.part](data, seed, options):
            figures[name].append(float(value))
    for name, values in figures.items():
        error = f" ± {statistics.stdev(values) / math.sqrt(len(values)):.4f}" if len(values) > 1 else ""
        print(f"{name:68}{statistics.mean(values):10.4f}{error}")


if __name__ == "__main__":
    main()
