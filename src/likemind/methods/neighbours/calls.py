"""The calls that `neighbours` adds to `Node`, and its extension points."""

from collections.abc import Callable, Iterable, Mapping
from random import SystemRandom
from statistics import fmean
from typing import TYPE_CHECKING

from msgspec import Struct

from likemind.catalogue.item import Item
from likemind.device.device import Calls, Device
from likemind.errors import NotReady, Parameter, Refused, Step, Unreachable
from likemind.maths.profiles import likes_of
from likemind.methods.neighbours.cache import Met
from likemind.methods.neighbours.entries import HashFunction
from likemind.methods.neighbours.settings import NAME
from likemind.methods.neighbours.sharing import ASKED, Sharing

if TYPE_CHECKING:
    from likemind.methods.neighbours.duties import Duties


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


class NeighbourCalls(Calls):
    """Override `answer_estimate` or `answer_request` in a subclass of `Node` to change how it answers.

    Whatever they return, an alias names only items of the catalogue that no other alias of the member has
    named, and no more of them than the charter allows. They run in a worker thread.
    """

    def __init__(self, device: Device, duties: Callable[[], Duties], met: Callable[[], list[Met]]) -> None:
        """`duties` needs IPv8, so it is loaded only by the calls that use the overlay."""
        super().__init__(device)
        self._duties, self._met = duties, met

    def answer_estimate(self, items: list[Item]) -> Iterable[Item]:
        """Those of `items` that this member would recommend to the neighbour who asks about them."""
        likes = self.device.node.likes()
        return [item for item in items if item in likes]

    def answer_request(self) -> Mapping[Item, float]:
        """Items to recommend to a neighbour who asks for some, with their stars. The first are used first."""
        return dict(self.device.node.likes())

    def likes(self) -> dict[Item, float]:
        """The catalogue's items that this member gave four stars or more, the best first."""

        likes = likes_of(self.device.library.profile())
        rated = list(zip(self.device.catalogue.get(likes.items), likes.stars.tolist(), strict=True))
        SystemRandom().shuffle(rated)
        return dict(sorted(rated, key=lambda pair: -pair[1]))

    def neighbours(self) -> list[Neighbour]:
        """The aliases that the last lookups found, the nearest first."""
        catalogue = self.device.catalogue
        return [
            Neighbour(
                met.alias.hex(),
                met.agreements,
                bool(met.endpoint),
                [i.label for i in catalogue.get(met.items)],
            )
            for met in self._met()
        ]

    def find_neighbours(self, tell: Callable[[str], None] = lambda line: None) -> list[Neighbour]:
        """Sync, and return `neighbours()`. While the host is away, the last hash functions seen are used."""
        self.neighbours()  # refuses at once if the method is off
        try:
            report = self.device.node.sync()
            notes = report.done + report.problems
        except Unreachable as error:
            with self.device.sync_lock():
                notes = [str(error), *self._duties().carry_on()]
        for note in notes:
            tell(note)
        return self.neighbours()

    def ask_neighbours(self, items: Iterable[str] = (), *, typed: bool = False) -> Answers:
        """Ask the nearest aliases that answer live about `items`, or else for recommendations.

        They learn what was asked, but not by whom. `recommend` and `estimate` take their answers in.
        """

        catalogue, named = self.device.catalogue, [items] if isinstance(items, str) else items
        asked = list(dict.fromkeys(catalogue.resolve(item, typed=typed) for item in named))
        sharing = Sharing(self.device, self.device.consent(NAME))
        if not sharing.options.tips:
            raise NotReady(
                t"You are not sharing neighbours' tips; {Step('status')}, or {Step('share', NAME)}."
            )
        if not any(met.endpoint for met in sharing.met()):
            raise NotReady(
                t"No neighbour answers live; "
                t"ask for picks by this {Parameter('method')}, which uses their tips."
            )
        scores = dict.fromkeys(asked, 0)
        stars: dict[int, list[float]] = {}
        with self.device.session() as session, self._duties().exchange(sharing, session.state) as exchange:
            self._note_asked(catalogue.get(asked))
            answers = exchange.estimate(asked) if asked else exchange.request()
        for met, answer in answers:
            for item in answer:
                scores[item] = scores.get(item, 0) + met.agreements
                if isinstance(answer, dict):
                    stars.setdefault(item, []).append(answer[item])
        shown = asked or sorted(
            scores.keys() - self.device.library.excluded(), key=lambda item: (-scores[item], item)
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
        with self.device.organising() as session:
            if NAME not in session.state.charter.methods:
                raise Refused(t"The community does not allow neighbours; {Step('allow', NAME)}.")
            due = self._duties().issue(session, regardless=True)
            if not due:
                raise NotReady(t"Hash functions need a catalogue and a model first; {Step('status')}.")
            if refusal := next(iter(session.deliver().values()), None):
                raise Refused(refusal)
        return due

    def _note_asked(self, items: list[Item]) -> None:
        with self.home.database.transaction():
            earlier = self.home.recall(ASKED, list[str]) or []
            self.home.remember(ASKED, sorted({*earlier, *(item.label for item in items)}))
