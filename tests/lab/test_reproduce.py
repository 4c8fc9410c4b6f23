from dataclasses import replace

import pytest

from likemind.errors import BadInput
from likemind.lab.papers import reproduce, second
from likemind.lab.papers.exhibit import ML_100K
from likemind.methods.simulation import Trial
from tests.extras import need
from tests.lab.ratings_files import rows_of, write
from tests.planted import planted

PROFILES = planted(members=150, items=80).profiles
TRIALS = [Trial(PROFILES, preset="paper")]
ONE_ROW = replace(ML_100K, errors={50: ML_100K.errors[50]})


def column(exhibit, name):
    return [row.measured[name] for row in exhibit.rows]


def test_the_figures_move_as_the_papers_say(tmp_path):
    only = ["figure-3", "figure-4", "figure-5", "table-3", "table-6", "table-7"]
    result = reproduce(ml_100k=write(tmp_path / "ratings.csv", rows_of(PROFILES)), only=only, repeats=1)
    neighbours, by_neighbours, by_length, risk, buckets, mates = result.exhibits
    assert column(neighbours, "r = 8") == sorted(set(column(neighbours, "r = 8")))
    assert all(row.measured["r = 8"] > row.measured["r = 12"] for row in neighbours.rows)
    assert column(by_neighbours, "R@50")[0] < column(by_neighbours, "R@50")[-1]
    assert column(by_length, "random")[-1] == pytest.approx(50 / (80 - 14), abs=0.08)
    assert column(risk, "Published to true, %")[0] > 95 > column(risk, "Published to true, %")[4]
    assert all(row.measured["Valid, %"] <= row.measured["Mapped, %"] <= 100 for row in buckets.rows)
    assert column(mates, "Comparisons, %") == pytest.approx([n / 1.49 for n in column(mates, "Neighbours")])
    assert "(11.78)" in result.html()
    assert "not comparable" in result.notes[0]


def test_leaving_test_ratings_in_the_average_flatters_it():
    (row,) = second.table_9(TRIALS, ONE_ROW).rows
    assert row.measured["B_AVG, test in training"] < row.measured["B_AVG, 10"] - 0.05
    assert row.published["B_AVG, 10"] == 0.885


def test_the_chart_holds_surprises_models():
    need("surprise")
    errors = {row.label: row.measured["MAE"] for row in second.chart_1(TRIALS, ONE_ROW).rows}
    assert errors["kNN, k = 10"] < errors["kNN, k = 1"]
    assert errors["NMF, λ = 0.06"] < errors["ALS"] == pytest.approx(errors["SGD"], abs=0.05)


def test_a_table_of_the_other_data_set_is_refused():
    with pytest.raises(BadInput, match="table-8 is measured on MovieLens 1M"):
        reproduce(ml_100k="unread", only="table-8")
