import csv
import json
import re

import numpy as np
import pytest

from likemind.errors import BadInput
from likemind.lab.evaluation import evaluate
from likemind.lab.measure import fold_split, random_split, time_split
from likemind.methods.registry import METHODS
from tests.lab.ratings_files import rows_of, write
from tests.planted import planted

PROFILES = planted(members=240, items=60).profiles
SPLIT = random_split(PROFILES)
EVERYTHING = [*METHODS, "random", "popular", "catalogue", "biases", "user-knn", "ease"]
QUICK = {"methods": "biases", "baselines": "popular"}


@pytest.fixture
def ratings(tmp_path):
    return write(tmp_path / "ratings.csv", rows_of(PROFILES))


@pytest.fixture
def train(tmp_path):
    return write(tmp_path / "train.csv", rows_of(SPLIT.train))


def read(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def pairs(profiles):
    return {row[:2] for row in rows_of(profiles)}


def test_test_ratings_change_no_list_and_no_prediction(tmp_path, train):
    held = rows_of(SPLIT.test)
    results = {}
    for name, rows in {"true": held, "upside down": [(*row[:2], 6 - row[2]) for row in held]}.items():
        results[name] = evaluate(train, test=write(tmp_path / "test.csv", rows), save=tmp_path / name)
    assert [result.method for result in results["true"].results] == EVERYTHING
    files = [path.name for path in (tmp_path / "true").iterdir()]
    assert len(files) == len(EVERYTHING) + 7
    for name in files:
        assert (tmp_path / "true" / name).read_bytes() == (tmp_path / "upside down" / name).read_bytes()
    assert results["upside down"]["model"].accuracy.mae.low > results["true"]["model"].accuracy.mae.high


def test_which_items_and_members_are_tested_changes_nobody_elses_list(tmp_path, train):
    held = rows_of(SPLIT.test)
    for name, rows in {"few": held[:5], "more": [*held, ("new", "i1", 5), ("m1", "unheard of", 5)]}.items():
        evaluate(train, test=write(tmp_path / "test.csv", rows), methods="model", save=tmp_path / name)
    few, more = (read(tmp_path / name / "model.recommendations.csv") for name in ("few", "more"))
    assert few == [row for row in more if row["user"] != "new"] != more


def test_saved_files_give_the_reported_figures_in_the_datas_own_ids_and_scale(tmp_path):
    def own(profiles):
        return [
            (f"00{member[1:]}", f"Amélie, {item}", 2 * stars) for member, item, stars in rows_of(profiles)
        ]

    training, held = own(SPLIT.train), [*own(SPLIT.test), ("late", "Amélie, i0", 10), ("001", "new", 8)]
    files = write(tmp_path / "train.csv", training), write(tmp_path / "test.csv", held)
    accuracy = evaluate(files[0], test=files[1], methods="model", save=tmp_path)["model"].accuracy

    predictions = read(tmp_path / "model.predictions.csv")
    predicted = {(row["user"], row["item"]): float(row["rating"]) for row in predictions}
    assert list(predictions[0]) == ["user", "item", "rating"]
    assert accuracy.mae.mean == pytest.approx(np.mean([abs(predicted[row[:2]] - row[2]) for row in held]))
    assert accuracy.ratings_without_prediction == 1

    listed = read(tmp_path / "model.recommendations.csv")
    ranks = {(row["user"], row["item"]): int(row["rank"]) for row in listed}
    assert list(listed[0]) == ["user", "item", "rank", "score"]
    assert (min(ranks.values()), max(ranks.values())) == (1, 50)
    assert not ranks.keys() & {row[:2] for row in training}
    liked = {}
    for member, item, rating in held:
        if rating >= 8:
            liked.setdefault(member, []).append(ranks.get((member, item), 99) <= 10)
    assert accuracy.recall.mean == pytest.approx(np.mean([np.mean(found) for found in liked.values()]))


def test_an_id_is_never_saved_as_a_formula(tmp_path):
    rows = [
        (member.replace("m", "-"), item.replace("i", "=A"), stars)
        for member, item, stars in rows_of(PROFILES)
    ]
    evaluate(write(tmp_path / "odd.csv", rows), save=tmp_path, **QUICK)
    saved = read(tmp_path / "popular.recommendations.csv")
    assert {(row["user"][0], row["item"][:2]) for row in saved} == {("-", "'=")}


def test_members_without_a_list_score_zero_and_are_counted(tmp_path, train):
    held = [row for row in rows_of(SPLIT.test) if row[2] >= 4]
    judged = len({row[0] for row in held})
    strangers = [(f"stranger {index}", "i0", 5) for index in range(judged)]
    alone, diluted = (
        evaluate(train, test=write(tmp_path / "test.csv", rows), methods="neighbours")["neighbours"].accuracy
        for rows in (held, held + strangers)
    )
    assert diluted.members_without_list == alone.members_without_list + judged
    assert diluted.ndcg.mean == pytest.approx(alone.ndcg.mean / 2)


def test_a_club_too_small_for_some_methods_still_gets_a_report(tmp_path):
    result = evaluate(write(tmp_path / "club.csv", rows_of(planted(members=4, items=30).profiles)))
    assert [each.method for each in result.results] == EVERYTHING
    assert result["neighbours"].accuracy.members_without_list > 0
    assert "no list from neighbours" in result.html()


def test_splits_hold_each_rating_out_once_and_never_train_on_the_future():
    folds = [fold_split(PROFILES, fold, 4) for fold in range(4)]
    assert sorted(row for fold in folds for row in rows_of(fold.test)) == sorted(rows_of(PROFILES))
    for split in (*folds, SPLIT):
        assert pairs(split.train) == pairs(PROFILES) - pairs(split.test)
    by_time = time_split(PROFILES, PROFILES.items)
    assert by_time.train.items.max() < by_time.test.items.min()


def test_the_seed_fixes_every_figure(ratings):
    first, again, other = (
        evaluate(ratings, methods="model", seed=seed)["model"].accuracy for seed in (1, 1, 2)
    )
    assert first == again != other


def test_more_folds_narrow_the_interval(ratings):
    once, folded = (evaluate(ratings, **QUICK, folds=folds)["biases"].accuracy.mae for folds in (None, 5))
    assert folded.high - folded.low < 0.8 * (once.high - once.low)


def test_sweeps_change_what_they_name(ratings):
    sweeps = {"epsilon": [0.05, "inf"], "members": [20, 240], "bits": [1, 6]}
    result = evaluate(ratings, methods=["model", "neighbours"], baselines="ease", sweeps=sweeps)
    epsilon, members, bits = (sweep.results for sweep in result.sweeps)
    assert epsilon["0.05"][0].accuracy.ndcg.high < epsilon["inf"][0].accuracy.ndcg.low
    assert [each.accuracy for each in members["240"]] == [each.accuracy for each in result.results]
    assert members["20"][-1].accuracy != result["ease"].accuracy
    assert bits["1"][0].figures["neighbours"] > bits["6"][0].figures["neighbours"]


def test_a_data_frame_gives_what_its_file_gives(ratings):
    frame = pytest.importorskip("pandas").read_csv(ratings)
    assert evaluate(frame, **QUICK)["biases"].accuracy == evaluate(ratings, **QUICK)["biases"].accuracy


def test_play_counts_are_ranked_and_not_predicted(tmp_path):
    plays = [(member, item, 10**stars) for member, item, stars in rows_of(PROFILES)]
    result = evaluate(write(tmp_path / "plays.csv", plays), plays=True, methods="biases")
    assert result["biases"].accuracy.mae is None
    assert result["ease"].accuracy.ndcg.low > result["popular"].accuracy.ndcg.high


def test_rows_that_are_left_out_are_reported(tmp_path, train):
    rows = rows_of(SPLIT.train)
    dirty = write(tmp_path / "dirty.csv", [*rows, rows[0], ("m1", "x", ""), ("", "i1", 4)])
    test = write(tmp_path / "test.csv", rows_of(SPLIT.test) + rows[:3])
    clean, result = (evaluate(source, test=test, **QUICK) for source in (train, dirty))
    assert result["biases"].accuracy == clean["biases"].accuracy
    notes = " ".join(result.sections()[0].notes)
    assert re.search(r"Duplicates.*: 1 .*Blank ratings: 1 .*without an id: 1 .*holds them too: 3\.", notes)


def test_the_report_stands_alone_and_keeps_text_as_text(tmp_path):
    source = write(tmp_path / "<script>.csv", rows_of(PROFILES))
    result = evaluate(source, methods="model", baselines=(), epsilon=np.inf, sweeps={"epsilon": [1, 4]})
    page = result.html()
    assert page.count("<svg") == 4
    assert "&lt;script&gt;" in page
    assert not re.search(r"<script|<link|src=|href=|url\(", page)
    assert (
        json.loads(result.json())["results"][0]["accuracy"]["mae"]["mean"]
        == result["model"].accuracy.mae.mean
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": "modle"}, "no method called 'modle'; choose from model"),
        ({"preset": "papers"}, "no preset called"),
        ({"epsilon": 0}, "above 0"),
        ({"seed": -1}, "from 0 up"),
        ({"cutoff": 51}, "from 1 to 50"),
        ({"repeats": 0}, "from 1 to"),
        ({"folds": 1}, "from 2 to"),
        ({"folds": 10**9}, "from 2 to 100"),
        ({"split": "time"}, "no times"),
        ({"split": "time", "folds": 3}, "has no folds"),
        ({"test": "x", "folds": 3}, "a split already"),
        ({"settings": {"neighbours.bitz": 3}}, "neighbours has no setting 'bitz'"),
        ({"settings": {"bits": "many"}}, "cannot be used"),
        ({"methods": "model", "settings": {"neighbours.bits": 3}}, "no running method"),
        ({"sweeps": {"colour": [1]}}, "no setting called 'colour'"),
        ({"sweeps": {"members": [241]}}, "has 240 members"),
        ({"sweeps": {"epsilon": ["low"]}}, "give numbers"),
    ],
)
def test_a_bad_option_names_its_cure(ratings, options, message):
    with pytest.raises(BadInput, match=message):
        evaluate(ratings, **options)


def test_testing_on_the_training_file_is_refused(ratings):
    with pytest.raises(BadInput, match="held out"):
        evaluate(ratings, test=ratings)
