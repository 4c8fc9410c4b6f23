import json
import subprocess
import sys

import pytest

from tests.lab.ratings_files import rows_of, write
from tests.planted import planted


@pytest.fixture
def likemind(tmp_path):
    write(tmp_path / "ratings.csv", rows_of(planted(members=200, items=60).profiles))

    def run(command):
        arguments = [sys.executable, "-m", "likemind", "--home", "home", *command.split()]
        return subprocess.run(arguments, cwd=tmp_path, capture_output=True, encoding="utf-8")

    return run


def test_evaluate_prints_only_json_and_writes_its_reports(likemind, tmp_path):
    run = likemind(
        "evaluate ratings.csv --method neighbours --baseline none --set tips=2 --sweep bits=2,3 "
        "--report out/a.html --report out/a.json --json"
    )
    printed = json.loads(run.stdout)
    assert (run.returncode, run.stderr) == (0, "")
    assert [(each["method"], each["settings"]["tips"]) for each in printed["results"]] == [("neighbours", 2)]
    assert printed == json.loads((tmp_path / "out/a.json").read_bytes())
    assert "Sweep of bits" in (tmp_path / "out/a.html").read_text(encoding="utf-8")
    assert not (tmp_path / "home").exists()


def test_an_alarm_fails_the_audit(likemind):
    run = likemind("audit ratings.csv --method model --epsilon inf")
    assert run.returncode == 1
    assert "ALARM" in run.stdout
    assert run.stderr.startswith("Alarm")


def test_a_report_never_replaces_the_ratings(likemind, tmp_path):
    before = (tmp_path / "ratings.csv").read_bytes()
    run = likemind("reproduce --ml-100k ratings.csv --report ./ratings.csv")
    assert (run.returncode, run.stderr.count("\n")) == (1, 1)
    assert (tmp_path / "ratings.csv").read_bytes() == before
