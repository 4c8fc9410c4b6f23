import subprocess
import sys
from pathlib import Path

import numpy as np

from likemind.lab.demo.films import made_up_members

EXAMPLES = Path(__file__).parent.parent / "examples"


def run(name, *arguments):
    command = [sys.executable, EXAMPLES / name, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


def test_the_apps_own_order_serves_until_the_first_model():
    before, after = run("own_ids.py")
    assert before.endswith("[('r/0007', 'catalogue'), ('r/0113', 'catalogue'), ('r/0019', 'catalogue')]")
    assert after.startswith("After it: [('r/0250', ")
    assert "('r/0250', 'catalogue')" not in after


def test_the_http_example_rates_and_gets_reasons(club, terminal):
    starter = made_up_members(400, np.random.default_rng(1))
    member = club.found(seats=False, starter=starter, catalogue=()).join()
    with terminal.serving(member.device.home.folder.name):
        rated, *picks = run("over_http.py", member.device.home.folder, "the matrix", "4.5")
    assert rated == "Rated The Matrix (1999)."
    assert picks == [f"{pick.label}: because you liked The Matrix (1999)" for pick in member.recommend(5)]
