"""Every benchmark, one after another: `python -m benchmarks [--data FOLDER] [NAME ...]`.

Likemind and its peers get one thread each. FOLDER holds the MovieLens sets, which are otherwise downloaded.
"""

import argparse
import os
import subprocess
import sys

BENCHMARKS = {
    "model": ["speed", "{data}ml-1m", "--seeds", "1"],
    "demo": ["{data}ml-100k"],
    "secure_sum": [],
    "timing": [],
    "community": [],
    "interfaces": [],
    "browser": ["{data}ml-latest-small"],
    "methods": [],
    "evaluation": [],
    "imports": [],
    "starter": ["quality", "{data}ml-1m"],
    "private_knn": [],
    "neighbours": ["{data}ml-100k"],
    "overlay": [],
    "ledger": [],
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--data", default="")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {unknown.pop()}")
    # These two force an old BLAS kernel on some machines.
    environment = {k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
    environment |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    failed = []
    for name in options.names or BENCHMARKS:
        print(f"\n== {name}", flush=True)
        arguments = [word.format(data=options.data and f"{options.data}/") for word in BENCHMARKS[name]]
        if subprocess.run(
            [sys.executable, "-m", f"benchmarks.{name}", *arguments], env=environment
        ).returncode:
            failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


main()
