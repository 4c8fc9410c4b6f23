"""Time imports, the catalogue and the reading of a data set, on made-up files of growing size.

python benchmarks/imports.py [--large]
python benchmarks/imports.py --match CATALOGUE_DATA OTHER_DATA
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from likemind.catalogue.catalogue import Catalogue
from likemind.catalogue.formats.datasets import read_dataset
from likemind.catalogue.formats.exports import read_export
from likemind.catalogue.item import make_item
from likemind.database import Database
from likemind.device.library import Library

SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


def cpu_seconds(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def films(count, random):
    """One title in fifty is shared by many films."""
    words = ["".join(random.choice(SYLLABLES, 3)).title() for _ in range(5_000)]
    for number, (first, second) in enumerate(random.integers(len(words), size=(count, 2))):
        title = words[first % 100] if number % 50 == 0 else f"The {words[first]} {words[second]}"
        yield make_item(title=title, year=1920 + second.item() % 100, ids=[f"imdb:tt{number + 1:07}"])


def time_import(folder, ratings, size):
    random = np.random.default_rng(0)
    items = list(films(size, random))
    # Letterboxd gives no IMDb ids, so every row is matched by its title.
    rows = [
        f"2024-01-01,{items[at].title},{items[at].year},https://boxd.it/{at},{at % 10 / 2 + 0.5}\n"
        for at in random.choice(size, ratings, replace=False)
    ]
    path = folder / "ratings.csv"
    path.write_text("Date,Name,Year,Letterboxd URI,Rating\n" + "".join(rows))
    catalogue = Catalogue(Database(folder / f"catalogue-{size}.db"))
    library = Library(Database(folder / f"home-{size}.db"), catalogue)

    def import_file():
        library.record(read_export(path).entries, time.time())

    building = cpu_seconds(lambda: catalogue.extend(items))
    first, again = cpu_seconds(import_file), cpu_seconds(import_file)
    search = cpu_seconds(lambda: catalogue.search(items[1].title.split()[-1]))
    print(
        f"{ratings:,} ratings, {size:,} items: import {first:.2f} s, again {again:.2f} s, "
        f"{len(library.profile().items):,} matched; catalogue {building:.2f} s, search {search * 1000:.0f} ms"
    )


def write_dataset(path, rows):
    random = np.random.default_rng(0)
    with path.open("w") as file:
        file.write("userId,movieId,rating,timestamp\n")
        for start in range(0, rows, 100_000):
            members = np.arange(start, start + 100_000) // 150
            items, stars = random.integers(30_000, size=100_000), random.integers(1, 11, 100_000) / 2
            times = random.integers(10**9, 2 * 10**9, 100_000)
            columns = (column.tolist() for column in (members, items, stars, times))
            file.writelines(f"{m},{i},{s},{t}\n" for m, i, s, t in zip(*columns, strict=True))


def time_dataset(path):
    seconds = cpu_seconds(lambda: read_dataset(path))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{path.stem} rows of a data set: {seconds:.1f} s, {peak:.2f} GiB at the peak")


def score_matching(listed, others):
    """Match by title, and judge by the IMDb ids that both data sets have."""
    catalogue = Catalogue(Database(None))
    catalogue.extend(listed)
    truth = {item.ids[0]: position for position, item in enumerate(listed)}
    for with_year in (True, False):
        titles = [make_item(title=item.title, year=item.year if with_year else None) for item in others]
        counts = Counter()
        for item, match in zip(others, catalogue.match_all(titles), strict=True):
            right = truth.get(item.ids[0])
            counts["in both"] += right is not None
            if match.position is not None:
                counts["right" if match.position == right else "wrong"] += 1
            elif right in match.candidates:
                counts["offered"] += 1
        print("title and year:" if with_year else "title alone:", f"{len(others):,} films,", dict(counts))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help="also ten and twenty times the size")
    parser.add_argument("--read", type=Path, help="only read this data set")
    parser.add_argument("--match", type=Path, nargs=2, help="only match the second's titles to the first's")
    options = parser.parse_args()
    if options.match:
        score_matching(*(read_dataset(path).items for path in options.match))
        return
    if options.read:
        time_dataset(options.read)
        return
    with tempfile.TemporaryDirectory() as name:
        for rows in [1_000_000, 20_000_000][: 1 + options.large]:
            write_dataset(path := Path(name, f"{rows:,}.csv"), rows)
            # A process of its own shows the reader's memory alone.
            subprocess.run([sys.executable, __file__, "--read", path], check=True)
        for ratings in [2_000, 20_000, 200_000][: 2 + options.large]:
            time_import(Path(name), ratings, ratings * 5)


if __name__ == "__main__":
    main()
