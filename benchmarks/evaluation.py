"""How `likemind evaluate --method model` grows from 2 to 20 million generated ratings.

It runs with its usual baselines, and then alone.
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.planted import planted

ITEMS = 27_000
SIZES = (14_000, 140_000)


def generate(path, members):
    ratings = planted(members, ITEMS, groups=20, ratings_each=117).profiles
    rows = zip(ratings.owners, ratings.items, ratings.stars.astype(int), strict=True)
    with path.open("w") as file:
        file.write("user,item,rating\n")
        file.writelines(f"{member},{item},{stars}\n" for member, item, stars in rows)
    return len(ratings.items)


def cost(path, options):
    """The command's CPU seconds and its peak memory in GB."""
    command = [sys.executable, "-m", "likemind", "evaluate", str(path), "--method", "model", *options]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit("The evaluation failed.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def main():
    with tempfile.TemporaryDirectory() as folder:
        for members in SIZES:
            path = Path(folder, "ratings.csv")
            # In a process of its own: a child inherits its parent's peak memory.
            with ProcessPoolExecutor(1) as pool:
                count = pool.submit(generate, path, members).result()
            for name, options in {"with its baselines": [], "alone": ["--baseline", "none"]}.items():
                seconds, peak = cost(path, options)
                print(f"{count:,} ratings, {name}: {seconds:.1f} s of CPU, {peak:.2f} GB", flush=True)


if __name__ == "__main__":
    main()
