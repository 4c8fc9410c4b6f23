import numpy as np
import pytest

from likemind import Item
from likemind.errors import BadInput
from likemind.lab.demo.films import made_up_members


@pytest.fixture
def fan(club):
    node = club.found(
        seats=False, starter=made_up_members(400, np.random.default_rng(1)), catalogue=()
    ).organiser
    node.rate("The Matrix (1999)", 5)
    return node


def test_any_list_is_ranked_as_the_whole_catalogue_is(fan):
    best = fan.recommend(30)
    among = [best[20].id, "The Matrix (1999)", best[3].label, best[11].id, best[3].id]
    assert fan.recommend(among=among) == [best[3], best[11], best[20]]
    assert fan.recommend(1, among=among) == [best[3]] and fan.recommend(among=[]) == []


def test_one_unclear_title_does_not_fail_a_list(fan):
    fan.rate("Alien (2099)", 2, new=True)
    picks = fan.estimate(["No Such Film", "Fargo (1996)", "Alien", "alien 2099"], typed=True)
    assert [pick.source for pick in picks] == ["unknown", "model", "unknown", "unlisted"]
    assert "Alien (2099)" in picks[2].problem and "Alien (1979)" in picks[2].problem and picks[3].stars == 2
    with pytest.raises(BadInput, match="not in the catalogue"):
        fan.estimate(["No Such Film"])


def test_a_watchlist_is_imported_ranked_exported_and_backed_up(club, fan, tmp_path):
    best = fan.recommend(30)
    titles = [(pick.title, pick.year) for pick in (best[9], best[2])] + [
        ("Aftersun", 2022),
        ("The Matrix", 1999),
    ]
    rows = "".join(
        f'2024-01-0{n + 1},"{title}",{year},https://boxd.it/{n}\n' for n, (title, year) in enumerate(titles)
    )
    (tmp_path / "watchlist.csv").write_text("Date,Name,Year,Letterboxd URI\n" + rows)
    report = fan.import_file(tmp_path / "watchlist.csv")
    assert (report.wanted, report.seen, report.ratings) == (3, 0, 0) and fan.recommend(30) == best
    fan.want(best[5].id)
    ranked = [best[2].label, best[5].label, best[9].label, "Aftersun (2022)"]
    assert [pick.label for pick in fan.recommend(watchlist=True)] == ranked
    assert [pick.label for pick in fan.recommend(watchlist=True, years=(2022, 2022))] == ranked[-1:]

    fan.rate(best[2].id, 4)
    fan.unwant(best[9].label)
    fan.add_items([Item("new", "Aftersun", 2022)])
    assert [each.id for each in fan.watchlist()] == [best[5].id, "new"]
    (tmp_path / "mine.csv").write_text(fan.export())
    copy = club.node()
    copy.import_file(tmp_path / "mine.csv")
    assert [each.label for each in copy.watchlist()] == [each.label for each in fan.watchlist()]
    fan.backup(tmp_path / "backup")
    restored = club.node()
    restored.restore(tmp_path / "backup", fan.backup_key())
    assert restored.watchlist() == fan.watchlist()
