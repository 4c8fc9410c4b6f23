import csv
import json
from itertools import product

import numpy as np
import pytest

from likemind.errors import BadInput
from likemind.lab.evaluation import evaluate
from likemind.methods.model.simulation import Life
from likemind.methods.simulation import Trial
from tests.lab.ratings_files import rows_of, write
from tests.planted import planted

PROFILES = planted(members=300, items=60).profiles
# Members from m200 on come in the second of three seasons, and titles from i50 on in the third.
SEASONS = np.maximum(PROFILES.owners >= 200, 2 * (PROFILES.items >= 50))
TIMES = 10**9 + 1000 * SEASONS + np.random.default_rng(0).integers(10, 990, len(SEASONS))
ROWS = [(*row, time) for row, time in zip(rows_of(PROFILES), TIMES.tolist(), strict=True)]
TRAIN, TEST = [row for n, row in enumerate(ROWS) if n % 5], ROWS[::5]


def listed(folder, season, method="model"):
    with (folder / f"{method}.recommendations.{season}.csv").open(encoding="utf-8", newline="") as file:
        return [(row["user"], row["item"]) for row in csv.DictReader(file)]


def saved(folder, train=TRAIN, test=TEST):
    folder.mkdir()
    train, test = write(folder / "train.csv", train), write(folder / "test.csv", test)
    return evaluate(train, test=test, seasons=3, save=folder)


def test_each_season_is_reported_beside_a_retrained_ease(tmp_path):
    result = evaluate(write(tmp_path / "ratings.csv", ROWS), seasons=6, repeats=2)
    seasons = json.loads(result.json())["seasons"]
    assert [[each["method"] for each in season] for season in seasons["results"]] == [
        ["model", "popular", "ease"]
    ] * 6
    shares = [season[0]["share_of_ease"]["mean"] for season in seasons["results"]]
    assert seasons["mean_share"]["model"] == pytest.approx(np.mean(shares))
    assert seasons["last_four_share"]["model"] == pytest.approx(np.mean(shares[2:]))
    assert seasons["last_four_share"]["model"] > seasons["last_four_share"]["popular"]
    assert [season[2]["figures"]["items used"] for season in seasons["results"]] == [50] * 4 + [60] * 2
    assert "Last four" in result.html() and result.results == result.seasons.results[-1]


@pytest.mark.parametrize("columns", [3, 4], ids=["untimed test", "timed test"])
def test_members_and_titles_exist_from_their_first_rating(tmp_path, columns):
    saved(tmp_path / "lists", test=[row[:columns] for row in TEST])
    for season, members, items in ((1, 200, 50), (2, 300, 50), (3, 300, 60)):
        for method in ("model", "ease"):
            pairs = listed(tmp_path / "lists", season, method)
            assert {member for member, _ in pairs} == {f"m{n}" for n in range(members)}
            assert {item for _, item in pairs} == {f"i{n}" for n in range(items)}
            assert not set(pairs) & {row[:2] for row in TRAIN}


def test_neither_held_out_ratings_nor_later_ones_change_a_list(tmp_path):
    def upside_down(rows, start):
        return [(m, i, 6 - stars if time >= start else stars, time) for m, i, stars, time in rows]

    saved(tmp_path / "true")
    saved(tmp_path / "other", upside_down(TRAIN, 10**9 + 2000), upside_down(TEST, 0))
    for method, season in product(("model", "ease"), (1, 2)):
        assert listed(tmp_path / "true", season, method) == listed(tmp_path / "other", season, method)
    assert listed(tmp_path / "true", 3, "ease") != listed(tmp_path / "other", 3, "ease")


def test_budgets_are_carried_over_and_the_host_sums_once_a_season():
    trial = Trial(PROFILES)
    life, spent = Life(trial, np.zeros(len(PROFILES.items), int)), []
    for season in range(1, 6):
        life.after(90 * season)
        spent.append(life.rounds.spent.copy())
        assert sum(not each.layout.preliminary for each in life.rounds.releases) == 1 + season
    assert (np.diff(spent, axis=0) > 0).all() and spent[-1].max() < trial.privacy.rho


@pytest.mark.parametrize(
    ("rows", "options", "complaint"),
    [
        ([row[:3] for row in ROWS], {}, "need a time"),
        ([(*row[:3], 0) for row in ROWS], {}, "need a time"),
        (ROWS, {"seasons": 0}, "from 1 to"),
        (ROWS, {"methods": "neighbours"}, "not simulated for neighbours"),
        (ROWS, {"split": "time"}, "split by time"),
        (ROWS, {"sweeps": {"epsilon": [1]}}, "no sweep"),
    ],
)
def test_what_has_no_seasons_is_refused(tmp_path, rows, options, complaint):
    with pytest.raises(BadInput, match=complaint):
        evaluate(write(tmp_path / "ratings.csv", rows), **{"seasons": 3} | options)
