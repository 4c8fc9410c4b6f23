"""What `Node` offers for `neighbours` beyond `sync`, `recommend` and `estimate`; its extension points."""

from collections.abc import Callable, Iterable, Mapping
from statistics import fmean
from typing import TYPE_CHECKING

from msgspec import Struct

from likemind.errors import NotReady, Refused, Unreachable
from likemind.items.item import Item
from likemind.node.curating import Curating

if TYPE_CHECKING:
    from likemind.community.hashing import HashFunction
    from likemind.node.neighbours.method import Neighbours

ASKED = "neighbours asked"


class Neighbour(Struct, frozen=True):
    """`agreements` counts the hash functions that put it in this member's bucket."""

    alias: str
    agreements: int
    live: bool
    tips: list[str]


class Advice(Struct, frozen=True):
    """`score` is the item's attractiveness among those who answered; `stars` is their mean, if given."""

    id: str
    title: str
    year: int | None
    label: str
    score: int
    stars: float | None


class Answers(Struct, frozen=True):
    answered: int
    advice: list[Advice]


class Neighbouring(Curating):
    """Override `answer_estimate` or `answer_request` in a subclass of `Node` to change how it answers.

    Whatever they return, an alias names only items of the catalogue that no other alias of the member has
    named, and no more of them than the charter allows. They run in a worker thread.
    """

    def answer_estimate(self, items: list[Item]) -> Iterable[Item]:
        """Those of `items` that this member would recommend to the neighbour who asks about them."""
        likes = self.likes()
        return [item for item in items if item in likes]

    def answer_request(self) -> Mapping[Item, float]:
        """Items to recommend to a neighbour who asks for some, with their stars. The first are used first."""
        return self.likes()

    def likes(self) -> dict[Item, float]:
        """The catalogue's items that this member gave four stars or more, the best first."""
        from random import SystemRandom

        from likemind.methods.neighbours.tips import likes_of

        likes = likes_of(self.library.profile())
        rated = list(zip(self.catalogue.get(likes.items), likes.stars.tolist(), strict=True))
        SystemRandom().shuffle(rated)
        return dict(sorted(rated, key=lambda pair: -pair[1]))

    def neighbours(self) -> list[Neighbour]:
        """The aliases that the last lookups found, the nearest first."""
        catalogue = self.catalogue
        return [
            Neighbour(
                met.alias.hex(),
                met.agreements,
                bool(met.endpoint),
                [i.label for i in catalogue.get(met.items)],
            )
            for met in self._neighbours.met()
        ]

    def find_neighbours(self, tell: Callable[[str], None] = lambda line: None) -> list[Neighbour]:
        """Sync, and return `neighbours()`. While the host is away, the last hash functions seen are used."""
        self.neighbours()  # refuses at once if the method is off
        try:
            report = self.sync()
            notes = report.done + report.problems
        except Unreachable as error:
            with self._only_sync():
                notes = [str(error), *self._neighbours.carry_on()]
        for note in notes:
            tell(note)
        return self.neighbours()

    def ask_neighbours(self, items: Iterable[str] = (), *, typed: bool = False) -> Answers:
        """Ask the nearest aliases that answer live about `items`, or else for recommendations.

        They learn what was asked, but not by whom. `recommend` and `estimate` take their answers in.
        """
        from likemind.node.neighbours.sharing import Sharing

        catalogue, named = self.catalogue, [items] if isinstance(items, str) else items
        asked = list(dict.fromkeys(catalogue.resolve(item, typed=typed) for item in named))
        sharing = Sharing(self, self.consent("neighbours"))
        if not sharing.options.tips:
            raise NotReady(
                "You are not sharing neighbours' tips; see `likemind status`, or `likemind share`."
            )
        if not any(met.endpoint for met in sharing.met()):
            raise NotReady(
                "No neighbour answers live; `likemind recommend --method neighbours` uses their tips."
            )
        scores = dict.fromkeys(asked, 0)
        stars: dict[int, list[float]] = {}
        with self.party() as party, self._neighbours.duties.exchange(sharing, party.state) as exchange:
            self._note_asked(catalogue.get(asked))
            answers = exchange.estimate(asked) if asked else exchange.request()
        for met, answer in answers:
            for item in answer:
                scores[item] = scores.get(item, 0) + met.agreements
                if isinstance(answer, dict):
                    stars.setdefault(item, []).append(answer[item])
        shown = asked or sorted(
            scores.keys() - self.library.excluded(), key=lambda item: (-scores[item], item)
        )
        advice = [
            Advice(
                item.id, item.title, item.year, item.label, scores[at], fmean(stars[at]) if stars else None
            )
            for at, item in zip(shown, catalogue.get(shown), strict=True)
        ]
        return Answers(len(answers), advice)

    def refresh_hash_functions(self) -> list[HashFunction]:
        """The organiser replaces the oldest few now, and gets their successors. Members follow at a sync."""
        with self._organising() as party:
            if "neighbours" not in party.state.charter.methods:
                raise Refused(
                    "The community does not allow neighbours; run `likemind amend --allow neighbours`."
                )
            due = self._neighbours.duties.issue(party, regardless=True)
            if not due:
                raise NotReady("Hash functions need a catalogue and a model first; see `likemind status`.")
            if refusal := next(iter(party.deliver().values()), None):
                raise Refused(refusal)
        return due

    @property
    def _neighbours(self) -> Neighbours:
        from likemind.node.neighbours.method import Neighbours

        method = self.method("neighbours")
        assert isinstance(method, Neighbours)
        return method

    def _note_asked(self, items: list[Item]) -> None:
        with self.home.database.transaction():
            earlier = self.home.recall(ASKED, list[str]) or []
            self.home.remember(ASKED, sorted({*earlier, *(item.label for item in items)}))
