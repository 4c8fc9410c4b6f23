import functools
import hashlib
import http.server
import re
import shutil
import threading
from pathlib import Path

import pytest

from likemind.catalogue.formats import downloads, tables
from likemind.catalogue.formats.datasets import read_dataset, read_test
from likemind.catalogue.scale import Scale
from likemind.errors import BadInput, Unreachable
from likemind.lab.choices import DataSummary
from tests.catalogue.samples import EXPORTS, MORE
from tests.clubs import raises_on_the_command_line
from tests.servers import expired_server

CLEAN = {("1", "007"): 4.5, ("1", "20"): 2.0, ("ann", "20"): 5.0}
MOVIELENS = {
    "ratings.csv": "userId,movieId,rating,timestamp\n1,2571,4.5,10\n",
    "movies.csv": 'movieId,title,genres\n1,Up (2009),Drama\n2571,"Matrix, The (1999)",Action|Sci-Fi\n',
    "links.csv": "movieId,imdbId,tmdbId\n2571,0133093,603\n",
}


def ratings(dataset):
    profiles = dataset.profiles
    triples = zip(profiles.owners, profiles.items, profiles.stars, strict=True)
    return {(dataset.members[member], dataset.items[item].id): stars for member, item, stars in triples}


def test_rows_left_out_are_counted_with_their_lines():
    dataset = read_dataset(EXPORTS / "research_ratings.csv")
    assert len(ratings(dataset)) == 5 and ratings(dataset)["10", "47"] == 4.5
    assert (dataset.duplicates.lines, dataset.blanks.lines, dataset.without_id.lines) == ((3, 9), (6,), (7,))
    assert dataset.times.tolist() == [1700000000, 1600000000, 1600000200, 1600000400, 1600000500]


@pytest.mark.parametrize(
    "content",
    [
        "user,item,rating\n1,007,4.5\n1,20,2\nann,20,5",
        "1::007::4.5::0\n1::20::2::0\nann::20::5::0\n",
        "1\t007\t4.5\t\t\n1\t20\t2\t\t\nann\t20\t5\t\t\n",
        "1.0E+00,007,4.5E+00\n1.000000e+00,2.000000e+01,2.0E+00\nann,20,5.000000000000000000e+00\n",
        "1 007  4.5\n1  2.0E+01 2\nann 20 5\n",
        "Ratings by user\r\n\r\nRating;User ID;Movie ID\r\n4,5;1;007\r\n;;\r\n2;1;20\r\n5;ann;20\r\n",
        ',user,item,rating\n0, 1 ,"007",4.5\n1,1,20.0,2\n,user,item,rating\n2,ann,20.0,5\nTotal,,,11.5\n',
        "user,item,rating\n1,007,4.5\n1,20,2\nann,20,5\n".encode("utf-16"),
        "user,item,rating,date\n1,007,4.5,13/01/2024\n1,007,1,02/01/2024\n1,20,2,\nann,20,5,\n",
    ],
)
def test_every_spelling_of_a_table_reads_the_same(write, content):
    assert ratings(read_dataset(write(content))) == CLEAN


def test_line_numbers_hold_across_blocks(write, monkeypatch):
    monkeypatch.setattr(tables, "_BLOCK_CHARACTERS", 20)
    rows = [f"{n},{n},4" for n in range(30)]
    rows[9], rows[20], rows[25] = "9,9,", '20,"a\nb",4', "25,25,good"
    dataset = read_dataset(write("\n".join(rows)))
    assert (len(ratings(dataset)), dataset.blanks.lines, dataset.unreadable.lines) == (28, (10,), (27,))


@pytest.mark.parametrize("columns", ["wer,was,note", "3,1,2", "user=wer,item=was,rating=note"])
def test_columns_can_be_named(write, columns):
    path = write("was,note,wer\n007,4.5,1\n20,2,1\n20,5,ann\n")
    assert ratings(read_dataset(path, columns)) == CLEAN


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("was,note,wer\n007,4.5,1\n", "was, note, wer.*--columns"),
        ("user,item,rating\n1,1,4\n1,2,3,5\n", "line 3 has more than 3 cells"),
        ("user,item,rating\n1,1,40\n1,2,85\n", "line 2.*--scale.*--plays"),
        ("user,item,rating\n" + "".join(f"{n},1,4\n" for n in range(99)) + "1,2,7\n", "line 101"),
        ("user,item,rating\n1,9.78044E+12,4\n", "line 2.*rounded"),
        ("user,item,rating,date\n1,1,4,01/02/2024\n1,1,2,02/01/2024\n", "day or month first"),
        ("user,item,rating\n", "no rows"),
        ("", "empty"),
    ],
)
def test_an_unclear_file_is_refused_with_its_cause(write, content, message):
    with raises_on_the_command_line(BadInput, message):
        read_dataset(write(content))


@pytest.mark.parametrize(
    ("values", "scale"),
    [("1 4", "1:5"), ("0.5 4", "0.5:5"), ("0 7 10", "0:10"), ("-9.5 -2 8", "-10:10"), ("1 1", "0:1")],
)
def test_the_scale_is_inferred(write, values, scale):
    path = write("".join(f"u,{item},{value}\n" for item, value in enumerate(values.split())))
    assert read_dataset(path).scale == Scale.parse(scale)


def test_plays_add_up_and_depend_on_no_other_row(write):
    dataset = read_dataset(write("userID\tartistID\tweight\n1\t1\t1\n1\t2\t60\n1\t2\t40\n2\t1\t900000\n"))
    assert dataset.plays and ratings(dataset) == {("1", "1"): 4, ("1", "2"): 4.5, ("2", "1"): 5}


def test_a_test_file_shares_ids_and_scale_with_its_training_file(write):
    training = read_dataset(write("b,y,10\nb,z,2\n"))
    test = read_test(write("a,z,4\nb,x,1\n", "test.csv"), training)
    assert (test.members, [item.id for item in test.items]) == (["b", "a"], ["y", "z", "x"])
    assert ratings(test) == {("a", "z"): 2, ("b", "x"): 0.5}


def test_a_folder_its_zip_and_its_ratings_file_give_described_items(write, tmp_path):
    for name, content in MOVIELENS.items():
        folder = write(content, f"set/{name}").parent
    archive = shutil.make_archive(tmp_path / "set", "zip", tmp_path, "set")
    for source in (folder, archive, folder / "ratings.csv"):
        [item] = read_dataset(source).items
        assert (item.id, item.label, item.genres) == ("2571", "The Matrix (1999)", ("Action", "Sci-Fi"))
        assert item.ids == ("imdb:tt0133093", "tmdb:603")


def test_the_oldest_movielens_layout(write):
    write(
        ("7|Misérables, Les (1995)|01-Jan-1995||http://x" + "|0" * 8 + "|1" + "|0" * 10).encode("latin-1"),
        "u.item",
    )
    [item] = read_dataset(write("1\t7\t3\t881250949\n", "u.data")).items
    assert (item.label, item.genres) == ("Les Misérables (1995)", ("Drama",))


def test_titles_in_the_ratings_file_describe_its_items(write):
    assert read_dataset(write("user,movieId,title,rating\n1,9,Up (2009),4\n")).items[0].label == "Up (2009)"


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_data_frame(library):
    columns = {"user": ["1", "1", "ann", None, "x"], "item": ["007", "20", "20", "1", "1"]}
    frame = pytest.importorskip(library).DataFrame(columns | {"rating": [4.5, 2.0, 5.0, 3.0, None]})
    dataset = read_dataset(frame)
    assert ratings(dataset) == CLEAN and (dataset.without_id.lines, dataset.blanks.lines) == ((4,), (5,))


def publish_at(monkeypatch, address):
    named = {
        name: downloads.Published(address, dict(each.checksums)) for name, each in downloads.NAMED.items()
    }
    monkeypatch.setattr(downloads, "NAMED", named)


def pin(name, file, algorithm="sha256"):
    """For the data set's first file."""
    checksums = downloads.NAMED[name].checksums
    checksums[next(iter(checksums))] = (
        f"{algorithm}:{hashlib.new(algorithm, Path(file).read_bytes()).hexdigest()}"
    )


def test_a_named_data_set_is_downloaded_once_and_checked(write, tmp_path, monkeypatch):
    write(MOVIELENS["ratings.csv"], "set/ratings.csv")
    archive = Path(shutil.make_archive(tmp_path / "ml-100k", "zip", tmp_path, "set"))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        publish_at(monkeypatch, f"http://127.0.0.1:{server.server_port}/")
        with pytest.raises(Unreachable, match="checksum"):
            read_dataset("ml-100k")
        pin("ml-100k", archive)
        assert read_dataset("ml-100k").members == ["1"]
        pin("ml-32m", shutil.copy(archive, tmp_path / "ml-32m.zip"), "md5")
        assert read_dataset("ml-32m").members == ["1"]

        pin(
            "goodbooks-10k",
            write("book_id,goodreads_book_id,authors,title\n1,6969,Jane Austen,Emma\n", "books.csv"),
        )
        write("user_id,book_id,rating\n2,1,5\n", "ratings.csv")
        with pytest.raises(Unreachable, match=r"checksum; fetch \S+/ratings.csv"):
            read_dataset("goodbooks-10k")
        assert [path.name for path in (tmp_path / "cache/goodbooks-10k").iterdir()] == ["books.csv"]
        # As `git hash-object` gives it.
        downloads.NAMED["goodbooks-10k"].checksums["ratings.csv"] = (
            "git:0e6c4f5400d18ebfe862e046b13dde12c3f6137c"
        )
        [book] = read_dataset("goodbooks-10k").items
        assert (book.label, book.ids) == ("Emma by Jane Austen", ("goodreads:6969",))
        write("user_id,book_id,rating\n3,1,1\n", "cache/goodbooks-10k/ratings.csv")
        assert read_dataset("goodbooks-10k").members == ["2"]

        with pytest.raises(Unreachable, match="404"):
            read_dataset("ml-1m")
        server.shutdown()
    assert read_dataset("ml-100k").members == ["1"]
    with pytest.raises(Unreachable, match=r"download failed \(.*refused"):
        read_dataset("ml-1m")


def test_an_expired_certificate_is_named_and_the_cure_works(write, tmp_path, monkeypatch):
    write(MOVIELENS["ratings.csv"], "set/ratings.csv")
    archive = Path(shutil.make_archive(tmp_path / "fetched", "zip", tmp_path, "set"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
    with expired_server(tmp_path) as url:
        publish_at(monkeypatch, f"{url}/")
        pin("ml-100k", archive)
        with pytest.raises(Unreachable, match="certificate has expired") as raised:
            read_dataset("ml-100k")
        [line] = str(raised.value).splitlines()
        archive.rename(re.search("save it as (.*), where", line)[1])
        assert read_dataset("ml-100k").members == ["1"]


@pytest.mark.parametrize(
    ("name", "summary"),
    [
        ("filmtrust_like.zip", "320 ratings from 0.5 to 4, 40 members"),
        ("scale_to_four.txt", "320 ratings from 0.5 to 4, 40 members"),
        ("jester_wide.csv", "532 ratings from -10 to 10, 40 members"),
        ("adjacency.dat", "357 play counts, 40 members"),
        ("bookcrossing_zeros.csv", "197 ratings from 1 to 10, 40 members"),
        ("recbole.inter", "320 ratings from 1 to 5, 40 members"),
        ("pairs.csv", "320 play counts, 40 members"),
    ],
)
def test_well_known_layouts_need_no_option(name, summary):
    assert str(DataSummary.of(name, read_dataset(MORE / name))).startswith(summary)


def test_a_row_for_each_member(write):
    assert ratings(read_dataset(write("2,99,-3.5,99,7\n1,-7,99,99,99\n"))) == {
        ("1", "2"): 1.25,
        ("1", "4"): 5,
        ("2", "1"): 0,
    }
    assert set(ratings(read_dataset(write("2 7 8\n1 9\n0\n1 7\n")))) == {
        ("1", "7"),
        ("1", "8"),
        ("2", "9"),
        ("4", "7"),
    }
    assert ratings(read_dataset(write("2 7 4\n2 8 5\n"))) == {("2", "7"): 4, ("2", "8"): 5}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("0 5 6 7 8 9\n1 5 6 7 8 2\n", "reshape the table"),
        ("user,Up,Heat,Alien\n1,4,,5\n", "reshape the table"),
        ("1,7\n2,7\n", "--plays"),
        ("user,item,device\n1,7,tv\n", "--plays"),
    ],
)
def test_a_layout_that_is_not_read_names_its_cure(write, content, message):
    with raises_on_the_command_line(BadInput, message):
        read_dataset(write(content))
    if message == "--plays":
        assert ratings(read_dataset(write(content), plays=True))["1", "7"] == 4


def test_a_mark_for_no_rating_is_counted_and_holds_for_the_test_file(write):
    path = MORE / "bookcrossing_zeros.csv"
    training = read_dataset(path)
    assert training.blanks.count == 123 and "blank or 0" in training.notes()[0]
    assert len(ratings(read_test(write("1,a,0\n1,b,8\n"), training))) == 1
    assert len(ratings(read_dataset(path, scale=Scale(0, 10)))) == 320
    watched = write("".join(f"u,{n},{-1 if n % 4 == 0 else n % 5 + 6}\n" for n in range(200)))
    assert len(ratings(read_dataset(watched))) == 150


def test_ratings_refer_to_the_column_that_has_their_ids(write):
    items = read_dataset(MORE / "two_ids").items
    assert len(items) == 25 and all(item.title == f"Volume Number {item.id}" for item in items)
    path = write("user,movie_id,rating\n1,1,4\n1,2,3\n", "ratings.csv")
    for rows in ("0,1,Up\n1,2,It\n2,3,Heat\n", "2,1,Up\n3,2,It\n"):
        write("id,movie_id,title\n" + rows, "movies.csv")
        assert [item.title for item in read_dataset(path).items] == ["Up", "It"]


def test_recbole_s_items(write):
    header = "item_id:token\tmovie_title:token_seq\trelease_year:token\tclass:token_seq\n"
    write(header + "1\tToy Story\t1995\tAnimation Comedy\n", "ml/ml.item")
    write("user_id:token\tage:token\n1\t24\n", "ml/ml.user")
    path = write("user_id:token\titem_id:token\trating:float\n1\t1\t4\n", "ml/ml.inter")
    for source in (path, path.parent):
        [item] = read_dataset(source).items
        assert (item.label, item.genres) == ("Toy Story (1995)", ("Animation", "Comedy"))
