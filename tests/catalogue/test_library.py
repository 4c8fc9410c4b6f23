import csv
import io
import random

import pytest

from likemind import Node
from likemind.catalogue.catalogue import Catalogue
from likemind.catalogue.formats.exports import read_export
from likemind.catalogue.formats.lists import read_catalogue
from likemind.catalogue.item import Item, make_item
from likemind.catalogue.titles import split_brackets
from likemind.database import Database
from likemind.device.library import Library
from likemind.errors import BadInput, StorageFailed
from tests.catalogue.samples import EXPECTED, EXPORTS, FILMS, GROUPS, NOW, PERSONAL, member, stars_of
from tests.clubs import raises_on_the_command_line

LETTERBOXD = "Date,Name,Year,Letterboxd URI,Rating\n"


def position(id):
    return [film.id for film in FILMS].index(id)


def works_by_position(node):
    found = {}
    for payer in node.device.library.payers():
        found.setdefault(payer.position, []).extend(payer.works)
    return found


@pytest.mark.parametrize("name", PERSONAL)
def test_each_sample_gives_its_expected_result_once(loner, name):
    report, expected = loner.import_file(EXPORTS / name), EXPECTED[name]
    assert (report.ratings, report.skipped, report.rejected) == (expected["ratings"], expected["skipped"], [])
    kept = [{"title": each.title, "year": each.year, "stars": each.stars} for each in loner.ratings()]
    assert len(kept) == expected["ratings"] and all(check in kept for check in expected["check"])
    before = loner.device.library.dump()
    assert loner.import_file(EXPORTS / name).unchanged == expected["ratings"]
    assert loner.device.library.dump() == before


@pytest.mark.parametrize("catalogue", [(), FILMS], ids=["alone", "catalogue"])
@pytest.mark.parametrize("seed", range(8))
def test_rows_of_one_group_are_one_work_in_any_order(catalogue, seed):
    listed = Catalogue(Database(None))
    listed.extend(catalogue)
    library = Library(Database(None), listed)
    entries = {name: read_export(EXPORTS / name).entries for name in PERSONAL}
    for name in random.Random(seed).sample(PERSONAL, len(PERSONAL)):
        library.record(entries[name], NOW)
    before, works = library.marked(), {}
    for name in PERSONAL:
        for entry, (work, _) in zip(entries[name], library.record(entries[name], NOW), strict=True):
            works[name, entry.item.title, entry.item.year] = work.work
    assert library.marked() == before
    found = [
        {works[row["file"], split_brackets(row["title_in_file"])[0], row["year"]] for row in rows}
        for rows in GROUPS.values()
    ]
    assert all(len(numbers) == 1 for numbers in found) and len(set.union(*found)) == len(GROUPS)


def test_a_failure_at_any_write_imports_nothing(tmp_path, monkeypatch):
    run_many = Database.run_many
    for failing in range(100):
        calls = iter(range(1000))

        def fail(database, sql, rows, calls=calls, failing=failing):
            run_many(database, sql, rows)
            if next(calls) == failing:
                raise StorageFailed("The disk is full.")

        with member(tmp_path / "home", FILMS) as node, monkeypatch.context() as patch:
            library = node.device.library
            patch.setattr(Database, "run_many", fail)
            try:
                node.import_file(EXPORTS / "letterboxd_ratings.csv")
            except StorageFailed:
                assert library.dump() == []
            else:
                assert failing > 3 and len(node.ratings()) == 12
                return
    raise AssertionError("The import never finished.")


def test_a_work_keeps_its_number_through_any_spelling_service_or_unrating(fan):
    fan.rate("the matrix", 3)
    works = works_by_position(fan)
    fan.unrate("tt0133093")
    assert fan.ratings() == [] and works_by_position(fan) == works
    fan.import_file(EXPORTS / "imdb_ratings_german.csv")
    fan.rate("2571", 5)
    assert works_by_position(fan)[position("2571")] == works[position("2571")]


def test_two_works_at_one_position_are_one_rating(loner):
    loner.rate("tt0133093", 2)
    loner.device.clock = lambda: NOW + 1
    loner.rate("the matrix", 5)
    loner.catalogue.extend(FILMS)
    assert stars_of(loner) == {"The Matrix (1999)": 5} and loner.device.library.profile().stars.tolist() == [
        5
    ]
    assert works_by_position(loner) == {position("2571"): [0, 1]}
    loner.unrate("2571")
    assert loner.device.library.excluded() == []


def test_works_that_turn_out_to_be_one_both_stay_on_record(loner):
    loner.rate("tt0133093", 2)
    loner.rate("The Matrix (1999)", 2)
    loner.import_file(EXPORTS / "imdb_ratings_current.csv")
    assert [each.id for each in loner.ratings()].count("tt0133093") == 1
    loner.catalogue.extend(FILMS)
    assert works_by_position(loner)[position("2571")] == [0, 1]


def test_ratings_follow_their_items_into_another_catalogue(fan, write):
    fan.import_file(write("item,rating\n1,4\n47,2\n"))
    other = Catalogue(Database(None))
    other.extend([Item("47", "Toy Story", 1995), Item("1", "Heat", 1995)])
    library = Library(fan.device.home.database, other)
    library.rematch(b"another")
    assert (library.profile().items.tolist(), library.profile().stars.tolist()) == ([0], [4])
    assert [item.label for item in library.new_list()] == ["Seven (1995)"]


def test_an_unknown_title_needs_new_and_counts_once_the_catalogue_gains_it(fan):
    with raises_on_the_command_line(BadInput, r'"The Matrix \(1999\)".*--new'):
        fan.rate("matirx", 4)
    fan.rate("Heat (1995)", 4, new=True)
    assert not fan.rate("heat", 5).listed and [item.label for item in fan.device.library.new_list()] == [
        "Heat (1995)"
    ]
    fan.catalogue.extend([Item("6", "Heat", 1995)])
    assert [(each.id, each.stars) for each in fan.ratings()] == [
        ("6", 5)
    ] and fan.device.library.new_list() == []


def test_an_apps_own_ids_come_back_exactly(fan, loner):
    fan.rate(Item("jf/00A", "Matrix", ids=("imdb:tt0133093",)), 4)
    assert fan.rate("jf/00A", 5).listed and [each.id for each in fan.ratings()] == ["jf/00A"]
    ids = ["007", "7", "a-11", "A1-1", "x_1", "X_1"]
    for id in ids:
        loner.rate(id, 3)
    assert sorted(each.id for each in loner.ratings()) == sorted(ids)


def test_a_number_is_an_id_among_ids_a_title_among_titles_and_else_doubtful(fan, write):
    fan.import_file(write("item,rating\n300,1\n47,2\n"))
    fan.import_file(write("title,rating\n300,5\n"))
    assert stars_of(fan) == {"Quiz Show (1994)": 1, "Seven (1995)": 2, "300 (2007)": 5}
    assert len(fan.import_file(write("item,rating\n300,3\nToy Story,3\n")).doubtful) == 1


def test_a_doubtful_match_is_offered_and_can_be_accepted(fan):
    report = fan.import_file(EXPORTS / "netflix_Ratings.csv")
    assert [str(note) for note in report.doubtful] == ["line 2: The Matrix", "line 4: Seven", "line 5: Dune"]
    *_, doubt = fan.doubts()
    assert [each.year for each in doubt.candidates] == [1984, 2000]
    fan.match(doubt.item.id, doubt.candidates[1].id)
    fan.import_file(EXPORTS / "netflix_Ratings.csv")
    assert len(fan.doubts()) == 2 and stars_of(fan)["Dune (2000)"] == 5


def test_a_wrong_match_can_be_corrected_for_good(fan, write):
    path = write(LETTERBOXD + "2024-01-01,The Matrix,2000,https://boxd.it/a,2\n")
    assert "The Matrix (1999)" in fan.import_file(path).loose[0].text
    fan.match("The Matrix (1999)", None)
    fan.rate("The Matrix (1999)", 5)
    fan.import_file(path)
    fan.catalogue.extend([Item("6", "Heat", 1995)])
    assert stars_of(fan) == {"The Matrix (2000)": 2, "The Matrix (1999)": 5} and fan.doubts() == []


def test_two_films_with_one_title_and_year_stay_apart(fan, write):
    rows = "2024-01-01,Seven,1995,https://boxd.it/a,2\n2024-01-01,Seven,1995,https://boxd.it/b,5\n"
    assert len(fan.import_file(write(LETTERBOXD + rows)).doubtful) == 2
    fan.match("letterboxd:b", "47")
    assert [(each.id, each.stars) for each in fan.ratings()] == [("47", 5), ("Seven (1995)", 2)]


def test_the_later_rating_stands(fan, write):
    fan.import_file(write(LETTERBOXD + "2024-01-01,Seven,1995,https://boxd.it/a,2\n"))
    assert fan.import_file(write(LETTERBOXD + "2025-01-01,Seven,1995,https://boxd.it/a,3\n")).changed == 1
    fan.rate("seven", 1)
    assert fan.import_file(EXPORTS / "imdb_ratings_current.csv").outdated[0].text == "Se7en (1995)"
    assert stars_of(fan)["Seven (1995)"] == 1


def test_seen_and_hidden_items_are_excluded_but_are_no_ratings(fan, write):
    fan.import_file(write(LETTERBOXD + "2024-01-01,Toy Story,1995,https://boxd.it/a,\n"))
    fan.hide("seven")
    assert sorted(fan.device.library.excluded()) == [0, 1] and len(fan.device.library.profile().items) == 0
    fan.unhide("seven")
    assert fan.device.library.excluded() == [0]


def test_private_notes_are_never_stored(loner, write):
    text = (EXPORTS / "goodreads_library_export.csv").read_text("utf-8")
    loner.import_file(write(text.replace("read,,,,1,0", 'read,"one\nSECRET",,SECRET,1,0')))
    assert len(loner.ratings()) == 6
    assert not any(b"SECRET" in path.read_bytes() for path in loner.device.home.folder.glob("*.db*"))


def test_an_export_is_safe_in_a_spreadsheet_and_reads_back_exactly(loner, tmp_path, write):
    for name in PERSONAL:
        loner.import_file(EXPORTS / name)
    for title in ("=HYPERLINK(1)", "+1", "-ism", "@home", "'Til Death", "a;=1|%7C"):
        loner.rate(make_item(f"{title}!", title, creator=title, genres=[title]), 10 / 3)
    loner.hide("Cats (2019)")
    text = loner.export()
    assert not any(cell.startswith(tuple("=+-@")) for row in csv.reader(io.StringIO(text)) for cell in row)
    with member(tmp_path / "copy") as copy:
        copy.import_file(write(text))
        assert copy.export() == text and copy.ratings() == loner.ratings()
    loner.import_file(write(text))
    assert loner.export() == text


def test_a_backup_restores_every_work_under_its_number(fan, tmp_path):
    fan.import_file(EXPORTS / "netflix_Ratings.csv")
    fan.match("Dune", "2021")
    fan.unrate("jaws")
    fan.want("toy story")
    with Node.open(fan.device.home.folder) as original, Node.open(tmp_path / "copy") as copy:
        original.backup(tmp_path / "backup")
        copy.restore(tmp_path / "backup", original.backup_key())
    with member(tmp_path / "copy", FILMS) as restored:
        assert restored.device.library.dump() == fan.device.library.dump()


def test_an_apps_namesakes_stay_apart(loner):
    loner.rate(Item("1", "Poems"), 1)
    loner.rate(Item("2", "Poems"), 5)
    assert [(each.id, each.stars) for each in loner.ratings()] == [("2", 5), ("1", 1)]


@pytest.mark.parametrize("listing", ["id\n{}", "{}"])
def test_ids_that_differ_only_in_case_keep_their_own_ratings(tmp_path, write, listing):
    given = {"SKU-1": 1, "sku-1": 2, "aB": 3, "Ab": 4, "x9": 5}
    with member(tmp_path, read_catalogue(write(listing.format("\n".join(given))), "other")) as node:
        rows = "".join(f"{id},{stars}\n" for id, stars in given.items())
        assert node.import_file(write(f"item,rating\n{rows}")).matched == 5
        assert {rated.id: rated.stars for rated in node.ratings()} == given


def test_ratings_may_be_written_as_fractions_or_stars(loner, write):
    loner.import_file(write("title,rating\nAlien,4/5\nBrazil,7/10\nCube,3 stars\nDune,6/5\nElf,1/2\n"))
    assert stars_of(loner) == {"Alien": 4, "Brazil": 3.5, "Cube": 3}


def test_an_empty_file_in_an_export_does_not_stop_the_rest(loner, write):
    write("", "export/diary.csv")
    loner.import_file(write(LETTERBOXD + "2024-01-01,Heat,1995,a,4\n", "export/ratings.csv").parent)
    assert stars_of(loner) == {"Heat (1995)": 4}


def test_what_was_typed_before_joining_is_read_as_it_would_be_after(loner):
    loner.rate("dune 1984", 4)
    loner.catalogue.extend(FILMS)
    assert [(rated.id, rated.listed) for rated in loner.ratings()] == [("2021", True)]


@pytest.mark.parametrize("has_rival", [False, True])
def test_a_namesake_never_decides_whether_another_position_is_filled(loner, write, has_rival):
    loner.catalogue.extend([make_item("early", "Swan Songs", 2020)])
    loner.import_file(write(LETTERBOXD + "2024-01-01,Swan Songs,2021,a,4\n"))
    if has_rival:
        loner.import_file(write(LETTERBOXD + "2024-01-01,Swan Songs,2021,b,2\n"))
    assert [payer.position for payer in loner.device.library.payers()] == [0] * (1 + has_rival)
    loner.catalogue.extend([make_item("exact", "Swan Songs", 2021)])
    assert [payer.position for payer in loner.device.library.payers()] == [1] * (1 + has_rival)


def test_own_ids_are_found_by_position(fan):
    fan.rate(Item("sku-9", "The Matrix", 1999), 4)
    fan.rate("toy story", 4)
    assert fan.device.library.own_ids(range(len(FILMS))) == {position("2571"): "sku-9"}


def test_ratings_can_be_read_on_a_full_disk_after_the_catalogue_grew(fan):
    fan.rate("47", 4)
    fan.rate("Heat (1995)", 5, new=True)
    fan.catalogue.extend([Item("6", "Heat", 1995)])
    fan.device.home.database.run("PRAGMA query_only = ON")
    assert [each.listed for each in fan.ratings()] == [False, True]
    fan.device.home.database.run("PRAGMA query_only = OFF")
    assert [each.listed for each in fan.ratings()] == [True, True]
