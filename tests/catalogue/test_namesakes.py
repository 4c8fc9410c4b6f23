"""Whatever a member and an organiser do, a rating changes or moves only by an act on that same work."""

import tempfile
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from likemind import Node
from likemind.catalogue.item import make_item
from tests.catalogue.samples import NOW

YEARS = {
    "Dune": [1984, 2021],
    "Little Women": [1994, 2019],
    "Hunger": [2008, 2009],
    "Swan Song": [2021, 2021],
    "300": [2007],
}
# Each film's id in the catalogue is a number, and one of those is another film's title.
FILMS = [
    make_item(str(300 + n), title, year, kind="film", ids=[f"imdb:tt{n + 1:07}"])
    for n, (title, year) in enumerate((title, year) for title, years in YEARS.items() for year in years)
]
SERVICES = {
    "letterboxd": (
        "Date,Name,Year,Letterboxd URI,Rating",
        "{date},{0.title},{0.year},https://boxd.it/{0.id},{stars}",
    ),
    "imdb": (
        "Const,Your Rating,Date Rated,Title,Title Type,Year",
        "{imdb},{ten},{date},{0.title},Movie,{0.year}",
    ),
    "undated": ("title,rating,date,kind", "{0.title},{stars},{date},film"),
}
films, stars = st.sampled_from(FILMS), st.integers(1, 5)


class Member(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.now, self.listed, self.history = NOW, [], []
        self.node = Node(Path(self.folder.name), lambda: self.now)
        self.node.device.home.database.run("PRAGMA synchronous = OFF")

    def teardown(self):
        self.node.close()
        self.folder.cleanup()

    def works(self):
        return {work.work: work for work in self.node.device.library.dump()}

    def act(self, do, is_its_work):
        """`is_its_work` says, of a work as it was before, whether the act is about it."""
        self.now += 2 * 86400
        before, result = self.works(), do()
        after = self.works()
        for number, work in before.items():
            if work.stars is not None and not is_its_work(work):
                assert (after[number].stars, after[number].position) == (work.stars, work.position), work
        if after != before:
            self.history.append(before)
        return result

    @initialize(listed=st.lists(films, min_size=1, unique=True))
    def found(self, listed):
        self.listed += listed
        self.node.catalogue.extend(listed)

    @rule(film=films)
    def list_film(self, film):
        if film not in self.listed:
            self.listed.append(film)
            stars_before = {number: work.stars for number, work in self.works().items()}
            self.act(
                lambda: self.node.catalogue.extend([film]),
                lambda work: work.item.title == film.title and work.position is None,
            )
            assert {number: work.stars for number, work in self.works().items()} == stars_before
            self.history.clear()

    @rule(service=st.sampled_from(list(SERVICES)), rows=st.dictionaries(films, stars, min_size=1, max_size=4))
    def import_file(self, service, rows):
        header, layout = SERVICES[service]
        if service == "undated":
            rows = {film: rows[film] for film in {film.title: film for film in rows}.values()}
        date = f"{datetime.fromtimestamp(self.now + 86400, UTC):%Y-%m-%d}"
        lines = [
            layout.format(film, date=date, stars=given, ten=2 * given, imdb=film.ids[0][5:])
            for film, given in rows.items()
        ]
        path = Path(self.folder.name, "ratings.csv")
        path.write_text("\n".join([header, *lines, ""]))

        def is_its_work(work):
            if service == "undated":  # such a row may have been settled since it was first imported
                return work.item.title in {film.title for film in rows} and (
                    work.chosen or not work.item.year
                )
            labels = {film.label for film in rows}
            return work.item.label in labels or work.described.label in labels

        before = Counter(each.stars for each in self.node.ratings())
        report = self.act(lambda: self.node.import_file(path), is_its_work)
        after = Counter(each.stars for each in self.node.ratings())
        assert report.ratings + len(report.repeats) == len(rows) and not report.rejected
        assert report.ratings == report.added + report.changed + report.unchanged + len(report.outdated)
        assert report.ratings == report.matched + len(report.doubtful) + len(report.unmatched)
        # Twins of one year cannot be told apart by title, so a row about one may join or part earlier ones.
        if all(film.title != "Swan Song" for film in rows):
            assert after.total() - before.total() == report.added
            assert (after - before).total() <= report.added + report.changed
            assert report.repeats or report.outdated or not Counter(rows.values()) - after

    @rule(data=st.data(), given=st.none() | stars)
    def rate_or_unrate(self, data, given):
        position = data.draw(st.integers(0, len(self.listed) - 1))
        film = self.listed[position]
        if given:
            rated = self.act(lambda: self.node.rate(film.id, given), lambda work: work.position == position)
            assert (rated.id, rated.stars) == (film.id, given) and rated in self.node.ratings()
        elif film.id in [each.id for each in self.node.ratings()]:
            self.act(lambda: self.node.unrate(film.id), lambda work: work.position == position)
            assert film.id not in [each.id for each in self.node.ratings()]

    @rule(title=st.sampled_from(list(YEARS)), year=st.sampled_from([None, 1950]), given=stars)
    def rate_another(self, title, year, given):
        rated = self.act(
            lambda: self.node.rate(f"{title} ({year})" if year else title, given, new=True, typed=True),
            lambda work: work.position is None and (work.item.title, work.item.year) == (title, year),
        )
        assert (rated.title, rated.year, rated.stars, rated.listed) == (title, year, given, False)

    @precondition(lambda self: self.node.ratings())
    @rule(data=st.data())
    def match(self, data):
        own = [each.item for each in self.node.matches()] + [e for e in self.node.ratings() if not e.listed]
        item = data.draw(st.sampled_from(own))
        to = data.draw(
            st.sampled_from([None, *(film.id for film in self.listed if film.title == item.title)])
        )
        stars_before = {number: work.stars for number, work in self.works().items()}
        rated = self.act(lambda: self.node.match(item.id, to), lambda work: work.item.id == item.id)
        assert rated.listed == (to is not None) and to in (None, rated.id)
        assert {number: work.stars for number, work in self.works().items()} == stars_before

    @precondition(lambda self: self.history)
    @rule()
    def undo(self):
        before = self.history.pop()
        self.node.undo()
        for number, work in self.works().items():
            assert work == before[number] if number in before else not work.is_marked

    @invariant()
    def every_rating_is_on_its_own_title_and_has_its_own_id(self):
        for work in self.works().values():
            if work.position is not None:
                entry = self.listed[work.position]
                assert work.item.title == entry.title and (
                    work.chosen or work.item.year in (None, entry.year)
                )
        ids = [each.id for each in self.node.ratings()]
        assert len(set(ids)) == len(ids)


TestMember = Member.TestCase
TestMember.settings = settings(max_examples=60, stateful_step_count=20, deadline=None)


@pytest.mark.parametrize(("listed", "rated", "matched"), [(2, 3, True), (4, 5, False)])
def test_removing_a_rating_does_not_put_a_namesakes_in_its_place(listed, rated, matched):
    member, film = Member(), FILMS[listed]
    member.found([film])
    member.import_file("letterboxd", {film: 3, FILMS[rated]: 4})
    if matched:
        member.node.match(FILMS[rated].label, film.id)
    aside = [each for each in member.node.ratings() if not each.listed]
    member.node.unrate(film.id)
    assert member.node.ratings() == aside != []
    assert member.node.device.library.excluded() == []
    member.teardown()
