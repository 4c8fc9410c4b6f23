"""Public votes, means, credits and series, from tables of items."""

import pytest

from likemind.catalogue.formats.datasets import read_dataset
from likemind.catalogue.formats.exports import read_export
from likemind.catalogue.formats.lists import read_catalogue

BOOKS = """book_id,authors,original_publication_year,title,average_rating,ratings_count,work_ratings_count
1,"Arthur Conan Doyle, Sidney Paget",1892.0,"The Adventures (Sherlock Holmes, #3)",4.3,160000,170000
2,Jane Austen,1815.0,Emma,3.99,450000,480000
"""


def test_a_data_set_and_its_table_of_items_give_all_four(tmp_path):
    (tmp_path / "books.csv").write_text(BOOKS)
    (tmp_path / "ratings.csv").write_text("user_id,book_id,rating\n1,1,5\n1,2,3\n2,1,4\n")
    for items in read_dataset(tmp_path).items, read_catalogue(tmp_path / "books.csv", "book"):
        assert [(item.votes, item.mean, item.credits, item.series) for item in items] == [
            (160_000, 4.3, ("Arthur Conan Doyle", "Sidney Paget"), "Sherlock Holmes"),
            (450_000, 3.99, ("Jane Austen",), ""),
        ]


@pytest.mark.parametrize(
    ("columns", "rows", "expected"),
    [
        ("votes;mean", ["1.200;4,5", ";"], [(1200, 4.5), (0, None)]),
        ("Votes;Average Rating", ["2.9M;8.4", "12;4.2"], [(2_900_000, 4.2), (12, 2.1)]),
        ("numVotes;averageRating", ["10;2.4", "5;3"], [(10, 1.2), (5, 1.5)]),
        ("vote_count;vote_average", ["10;2.4", "0;0"], [(10, 1.2), (0, None)]),
        ("votes;Mean (out of 10)", ["10;4", "-3;11"], [(10, 2.0), (0, None)]),
        ("votes;average score", ["10;84", "5;8"], [(10, 4.2), (5, 0.4)]),
        ("votes;mean", ["10;8/10", "many;good"], [(10, 4.0), (0, None)]),
        ("votes;average", ["10;840", "5;900"], [(10, None), (5, None)]),
        ("votes;rating", ["10;4", "5;5"], [(10, None), (5, None)]),
    ],
)
def test_the_whole_column_decides_the_scale(tmp_path, columns, rows, expected):
    path = tmp_path / "films.csv"
    path.write_text(f"title;year;{columns}\nAlien;1979;{rows[0]}\nBrazil;1985;{rows[1]}\n")
    assert [(item.votes, item.mean) for item in read_catalogue(path)] == expected


def test_one_slip_does_not_halve_every_mean(tmp_path):
    path = tmp_path / "films.csv"
    path.write_text("title,mean\nSlip,41\n" + "".join(f"Film {n},4.1\n" for n in range(60)))
    assert [item.mean for item in read_catalogue(path)] == [None] + [4.1] * 60


def test_an_imported_rating_does_not_depend_on_the_votes_of_the_day(tmp_path):
    path, read = tmp_path / "mine.csv", []
    for votes in 10, 20:
        path.write_text(f"title,year,rating,votes,mean\nAlien,1979,5,{votes},4.2\n")
        read.append(read_export(path).entries)
    assert read[0] == read[1]
