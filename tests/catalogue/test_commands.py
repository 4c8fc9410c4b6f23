import json
import socket
import stat
import sys

import pytest

from likemind import Item
from likemind.cli import main
from tests.catalogue.samples import EXPORTS


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in a home that does not exist yet. Opening a socket fails the test."""
    monkeypatch.setattr(socket.socket, "__init__", lambda *_, **__: pytest.fail("A socket was opened."))

    def run(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["likemind", "--home", str(tmp_path / "home"), *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, errors = capsys.readouterr()
        assert bool(ended.value.code) == fails and errors.count("\n") == fails, errors
        return errors if fails else json.loads(out) if "--json" in arguments else out

    return run


def test_rating_before_joining(run):
    assert run("ratings", "--json") == []
    assert "Toy Story (1995): 4.5 of 5" in run("rate", "Toy Story (1995)", "4,5")
    [rated] = run("ratings", "--json")
    assert (rated["title"], rated["year"], rated["stars"]) == ("Toy Story", 1995, 4.5)
    assert run("search", "toy", "story", "--json") == [rated]
    run("hide", "Cats")
    assert "Cats" in run("ratings", "--hidden")
    run("unhide", "cats")
    run("unrate", "toy story")
    assert run("export", "--json") == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("rate", "Up", "6"), "from 0.5 to 5"),
        (("rate", "Up", "-1"), "from 0.5 to 5"),
        (("rate", "Up", "nan"), "from 0.5 to 5"),
        (("rate", " ", "4"), "neither an id nor a title"),
        (("unrate", "Up"), "not rated"),
        (("import", "missing.csv"), "no file"),
        (("match", "Up"), "--none"),
    ],
)
def test_bad_input_gets_one_line(run, arguments, message):
    assert message in run(*arguments, fails=True)


def test_an_import_reports_rows_by_line(run, write):
    assert "line 3: The rating 'x' is not a number." in run("import", write("item,rating\nA,4\nB,x\n"))
    assert "--plays" in run("import", EXPORTS / "lastfm_scrobbles.csv")


def test_titles_stay_text_in_the_terminal(run, write):
    printed = run("import", write("id,title,rating\na\x1b[2J,[red]B\x1b]0;x\x07,4\nc\x1b,,\n"))
    printed += run("ratings") + run("export")
    assert "[red]B" in printed and "\x1b" not in printed and "\x07" not in printed


def test_an_exported_file_is_private_and_replaces_nothing(run, tmp_path):
    run("rate", "Up", "4")
    run("export", path := tmp_path / "mine.csv")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600 and path.read_text() == run("export")
    assert "already exists" in run("export", path, fails=True)


def test_the_id_of_a_rating_outside_the_catalogue_leads_back_to_it(club, tmp_path):
    films = [Item("a", "Alien", 1979), Item("d1", "Dune", 1984), Item("d2", "Dune", 2021)]
    node = club.found(seats=False, catalogue=films).organiser
    (tmp_path / "own.csv").write_text("title,year,rating\nAlien,1980,4\nDune,,3\n")
    node.import_file(tmp_path / "own.csv")
    node.match("Alien (1980)", None)
    for rated in node.ratings():
        node.rate(rated.id, 5)
    assert [(rated.id, rated.stars) for rated in node.ratings()] == [("Alien (1980)", 5), ("Dune", 5)]
