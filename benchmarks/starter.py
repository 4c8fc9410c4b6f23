"""Starters and catalogues of full size.

python -m benchmarks.starter quality DATA ...   real ratings, alone and with a made-up long tail
python -m benchmarks.starter size FOLDER        found and join with made-up files, which stay in FOLDER
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.imports import SYLLABLES
from likemind import Item, Node
from likemind.catalogue.formats.datasets import best_known, read_dataset
from likemind.catalogue.formats.votes import MOST_TITLES
from likemind.cli.output import say, table
from likemind.lab.measure import random_split
from likemind.lab.metrics import hits, ndcg
from likemind.maths.profiles import Profiles, likes_of
from likemind.maths.ranking import top_lists
from likemind.methods.model.building import build_model
from likemind.methods.model.starter import decode_starter, fit_starter
from likemind.organiser.gateway import hosting
from tests.clubs import Terminal, free_address

TITLES, MEMBERS, RATINGS = 84_000, 200_000, 32_000_000
IMDB_TITLES, IMDB_VOTED, IMDB_NAMES = 11_500_000, 1_600_000, 14_500_000
YEAR, TASTES, BLOCK = 2026, 24, 100_000
GENRES = ["Action", "Animation", "Comedy", "Crime", "Drama", "Fantasy", "Horror", "Romance", "Sci-Fi", "War"]


def with_long_tail(data, random):
    """Most of the new titles have one rating, and the best known are as rated as a middling real one.

    They go to the keenest members, and take their years and genres from real titles.
    """
    real, count = data.profiles, TITLES - len(data.items)
    most = np.median(np.bincount(real.items)).clip(min=3)
    items = np.repeat(np.arange(len(data.items), TITLES), random.zipf(2.5, count).clip(max=int(most)))
    keenness = np.diff(real.starts) ** 2.0
    owners = random.choice(real.members, len(items), p=keenness / keenness.sum())
    owners, items = np.unique([owners, items], axis=1)
    parts = (real.owners, owners), (real.items, items), (real.stars, random.choice(real.stars, len(items)))
    models = (data.items[at] for at in random.integers(len(data.items), size=count))
    tail = [Item(f"tail-{n}", year=each.year, genres=each.genres) for n, each in enumerate(models)]
    profiles = Profiles.from_ratings(*map(np.concatenate, parts), real.members, TITLES)
    return replace(data, items=data.items + tail, profiles=profiles)


def judge(starter, real_items, split):
    """nDCG@10 of members whom the starter never saw. A title that it dropped is a miss."""
    blob, size = fit_starter(starter.profiles, starter.scale.lowest), len(starter.items)
    model = build_model(blob, [], size, starter.scale.lowest, starter.items)
    places = {item.id: at for at, item in enumerate(starter.items)}
    at = np.array([places.get(item.id, size + n) for n, item in enumerate(real_items)])
    train, test = (
        Profiles.from_ratings(each.owners, at[each.items], each.stars, each.members, size + len(at))
        for each in (split.train, likes_of(split.test))
    )
    train = replace(train.where(train.items < size), catalogue_size=size)
    found, relevant = hits(top_lists(model.scores(train), 10, train), test), np.diff(test.starts)
    return (
        size,
        decode_starter(blob).factors.shape[1],
        len(blob) / 1e6,
        ndcg(found, relevant)[relevant > 0].mean(),
    )


def starters(data, seed):
    """A fifth of the members are held out, and a fifth of their ratings."""
    random = np.random.default_rng(seed)
    held, public = np.split(random.permutation(data.profiles.members), [data.profiles.members // 5])
    alone = replace(data, profiles=data.profiles.rows(public), times=None)
    padded = with_long_tail(alone, random)
    ways = {"as it is": alone, "padded": best_known(padded, MOST_TITLES, YEAR), "padded, all kept": padded}
    return ways, random_split(data.profiles.rows(held), seed)


def quality(sources, seeds):
    rows = []
    for source in sources:
        data, figures = read_dataset(source), {}
        for seed in range(seeds):
            ways, split = starters(data, seed)
            for way, starter in ways.items():
                figures.setdefault(way, []).append(judge(starter, data.items, split))
        means = {way: np.mean(each, axis=0) for way, each in figures.items()}
        for way, (titles, dimensions, megabytes, gain) in means.items():
            shown = f"{titles:,.0f}", f"{dimensions:.0f}", f"{megabytes:.2f}", f"{gain:.4f}"
            rows.append((Path(source).name, way, *shown, f"{gain / means['as it is'][-1]:.1%}"))
    say(*table(["Data", "Starter", "Titles", "Dimensions", "MB", "nDCG@10", "Share"], rows))


class Films:
    """Film `n` is the same in both sources, and its IMDb id is `100 * n + 100`."""

    def __init__(self, random):
        self.words = ["".join(random.choice(SYLLABLES, 3)).title() for _ in range(5_003)]

    def name(self, n):
        return f"{self.words[n % 5_003]} {self.words[n // 7 % 4_999]}"

    def described(self, n, separator):
        genres = separator.join(GENRES[(n + step * (n % 3 + 1)) % 10] for step in range(3))
        return f"The {self.name(n)}", 2023 - (n * 7 % 100) ** 2 // 100, genres


def write_movielens(folder, films, random):
    folder.mkdir(parents=True)
    rows = ("{},{} ({}),{}\n".format(n + 1, *films.described(100 * n + 100, "|")) for n in range(TITLES))
    (folder / "movies.csv").write_text("movieId,title,genres\n" + "".join(rows))
    rows = (f"{n + 1},{100 * n + 100:07},{n + 1}\n" for n in range(TITLES))
    (folder / "links.csv").write_text("movieId,imdbId,tmdbId\n" + "".join(rows))
    fame = np.cumsum((np.arange(TITLES // TASTES) + 40.0) ** -2.2)
    with (folder / "ratings.csv").open("w") as file:
        file.write("userId,movieId,rating,timestamp\n")
        for first in range(0, MEMBERS, 1_000):
            each = RATINGS * 1_000 // MEMBERS
            members = first + random.integers(1_000, size=each * 3 // 2)
            tastes = (members + random.geometric(0.2, len(members))) % TASTES
            items = np.searchsorted(fame, random.random(len(members)) * fame[-1]) * TASTES + tastes
            pairs = np.sort(random.choice(np.unique(members * TITLES + items), each, replace=False))
            stars, times = random.integers(4, 11, each) / 2, random.integers(10**9, 17 * 10**8, each)
            columns = (column.tolist() for column in (*np.divmod(pairs, TITLES), stars, times))
            file.writelines(f"{m + 1},{i + 1},{s},{t}\n" for m, i, s, t in zip(*columns, strict=True))


def write_imdb(folder, films):
    def basics(n):
        title, year, genres = films.described(n, ",")
        kind = "movie" if n % 20 == 0 else "tvSeries" if n % 20 == 1 else "tvEpisode"
        return f"tt{n:07}\t{kind}\t{title}\t{title}\t0\t{year + 3 * (n % 100 > 0)}\t\\N\t90\t{genres}\n"

    def crew(n):
        return f"tt{n:07}\tnm{n % 30_011 * 400 + 1:07}\tnm{n:07},nm{n + 1:07}\n"

    def person(n):
        return f"nm{n:07}\t{films.name(n)}\t\\N\t\\N\tactor,director\ttt{n:07},tt{n + 7:07}\n"

    folder.mkdir()
    headers = {
        "title.basics": "tconst titleType primaryTitle originalTitle isAdult startYear endYear "
        "runtimeMinutes genres",
        "title.crew": "tconst directors writers",
        "name.basics": "nconst primaryName birthYear deathYear primaryProfession knownForTitles",
    }
    for (name, header), row, count in zip(
        headers.items(), (basics, crew, person), (IMDB_TITLES, IMDB_TITLES, IMDB_NAMES), strict=True
    ):
        with gzip.open(folder / f"{name}.tsv.gz", "wt", 1) as file:
            file.write(header.replace(" ", "\t") + "\n")
            for first in range(1, count, BLOCK):
                file.write("".join(map(row, range(first, first + BLOCK))))


def write_votes(folder, months):
    """Each month, one title in fifty gains a fifth more votes, and the rest gain a third of a percent."""
    with gzip.open(folder / "title.ratings.tsv.gz", "wt", 1) as file:
        file.write("tconst\taverageRating\tnumVotes\n")
        for n in range(5, 5 * IMDB_VOTED, 5):
            votes = 3e6 / (n / (100 if n % 100 == 0 else 12) + 1) ** 0.75 / (1 + n / 2e6) ** 2
            votes *= (1.2 if n // 100 % 50 == 0 else 1.003) ** months
            file.write(f"tt{n:07}\t{4 + n % 53 / 10:.1f}\t{5 + int(votes)}\n")


def measured(name, command):
    """In a process of its own, so that its memory shows alone."""
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        printed = process.stdout.read()
        _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{name} failed.")
    seconds = f"{used.ru_utime + used.ru_stime:.1f} CPU s, {time.perf_counter() - started:.1f} s"
    say(f"{name}: {seconds}, {used.ru_maxrss / 1024:,.0f} MiB at the peak")
    return printed


def size(folder):
    random = np.random.default_rng(0)
    films, ratings, imdb = Films(random), folder / "ml-32m", folder / "imdb"
    if not imdb.exists():
        write_movielens(ratings, films, random)
        write_imdb(imdb, films)
    with tempfile.TemporaryDirectory() as homes:
        terminal = Terminal(Path(homes))

        def run(name, home, *arguments):
            return measured(name, terminal.command(home, *arguments))

        def join(name):
            with closing(Node(Path(homes, "host"))) as host, hosting(host.device):
                state, blobs = host.device.public.replica.state, host.device.public.folder / "blobs"
                sizes = {cid: (blobs / cid).stat().st_size / 1e6 for cid in state.live_blobs()}
                say(f"Blobs: {sum(sizes.values()):.2f} MB, of which the starter {sizes[state.starter]:.2f}")
                run("  join", name, "join", host.invite(), "--yes")
            terminal.run(name, "rate", "id:1", 5)
            run("  recommend", name, "recommend")

        say(
            run("create", "host", "create", "Club", "--starter", ratings, "--listen", free_address()).split(
                "\n"
            )[0]
        )
        join("first")
        for months in range(2):
            write_votes(imdb, months)
            change = json.loads(run("catalogue add", "host", "catalogue", "add", imdb, "--json"))
            say(*change.pop("notes"), change)
            join(f"after-{months}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["quality", "size"])
    parser.add_argument("paths", nargs="+")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    if options.what == "quality":
        quality(options.paths, options.seeds)
    else:
        size(Path(options.paths[0]))


if __name__ == "__main__":
    main()
