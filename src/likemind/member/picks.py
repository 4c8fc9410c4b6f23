"""What to try next, worked out on the device from stored state. None of it touches the network."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np
from msgspec.structs import replace

from likemind.catalogue.catalogue import Catalogue
from likemind.catalogue.item import Item
from likemind.device.device import Calls
from likemind.device.library import Library
from likemind.device.works import Work
from likemind.errors import BadInput, NotReady, Step
from likemind.maths.profiles import NEARLY_LIKED, Floats, Ints, Profiles
from likemind.maths.ranking import top_items
from likemind.member.naming import Naming, text_of
from likemind.methods import DEFAULT_METHOD
from likemind.methods.model.model import UNKNOWN, Model, stored_model, varied
from likemind.methods.registry import method_on

Years = tuple[int | None, int | None]
Chosen = dict[int, tuple[float, str]]
"""Positions in the order listed, each with its score and its source."""

_GENRES_SUGGESTED = 40


class Pick(msgspec.Struct, frozen=True):
    id: str
    title: str
    year: int | None
    creator: str
    genres: tuple[str, ...]
    label: str
    score: float
    """Higher is better, among picks of one source."""
    stars: float | None
    """The predicted rating, on a scale to 5, if there is anything to predict it from."""
    because: list[str]
    """The member's own likes that led here."""
    because_ids: list[str]
    source: str
    """`model`, `popular`, `genres`, `catalogue` (its order, for lack of better) or an opt-in method.

    `unlisted` is one of the member's own that the catalogue lacks, and `unknown` a name with a `problem`.
    """
    problem: str = ""


@dataclass(frozen=True, eq=False)
class Ranker:
    """The model and the ratings are read once, since another process may be syncing."""

    catalogue: Catalogue
    library: Library
    model: Model
    profile: Profiles
    excluded: Ints
    shared: list[str]
    """The opt-in methods that are turned on."""

    @cached_property
    def scores(self) -> Floats:
        return np.asarray(self.model.scores(self.profile)[0])

    @cached_property
    def popular(self) -> Floats:
        return np.asarray(self.model.scores(Profiles.single([], [], self.profile.catalogue_size))[0])

    def scored(self, items: Sequence[int], personal: bool = True) -> Chosen:
        """These items with the model's scores or, not `personal`, with their popularity."""
        source = "model" if personal and self.model.is_personal(self.profile)[0] else "popular"
        scores = (self.scores if personal else self.popular)[list(items)].tolist()
        return {
            item: (score, "catalogue" if score == UNKNOWN else source)
            for item, score in zip(items, scores, strict=True)
        }

    def resolve(self, text: str, typed: bool) -> int | Pick:
        """A position or, for what the catalogue lacks, the little that can be said of it."""
        found = Naming(self.library, self.catalogue, typed).title(text_of(text))
        if not isinstance(found, Work):
            return found
        [work] = self.library.shown([found])
        return _unlisted(work) if work.position is None else work.position

    def resolve_all(self, texts: Sequence[str], typed: bool) -> list[int | Pick]:
        """One unclear title does not stop the rest, and comes back with its `problem`."""
        found: list[int | Pick] = []
        errors = []
        for text in map(text_of, [texts] if isinstance(texts, str) else texts):
            try:
                found.append(self.resolve(text, typed))
            except BadInput as error:
                errors.append(error)
                found.append(replace(_pick(Item(text), UNKNOWN, "unknown", math.nan, []), problem=str(error)))
        if errors and len(errors) == len(found):
            raise errors[0]
        return found

    def barred(self, genres: Sequence[str] = (), years: Years | None = None) -> Ints:
        """What is rated, seen or hidden, or outside the genres and years."""
        genres = [genres] if isinstance(genres, str) else genres
        if not genres and years is None:
            return self.excluded
        size = self.profile.catalogue_size
        for genre in genres:
            if not self.catalogue.having(size, [genre]).any():
                known = ", ".join(self.catalogue.genres()[:_GENRES_SUGGESTED])
                cure = f"choose from {known}" if known else "this catalogue has none, so leave the genre out"
                raise BadInput(f"Nothing has the genre '{genre}'; {cure}.")
        first, last = years or (None, None)
        if first is not None and last is not None and first > last:
            raise BadInput(f"The years {first} to {last} run backwards; give the earlier first.")
        return np.append(np.flatnonzero(~self.catalogue.having(size, genres, first, last)), self.excluded)

    def best(self, scores: Floats, n: int, barred: Ints, variety: float = 0) -> list[int]:
        scores = scores[: self.profile.catalogue_size]
        barred = barred[barred < len(scores)].astype(np.int64)
        best = varied(self.model, scores, n, barred, variety) if variety else top_items(scores, n, barred)
        return list(best.tolist())

    def describe(self, positions: Sequence[int]) -> Mapping[int, Item]:
        """The catalogue's items, under the ids that the member's own app gave them."""
        items = dict(zip(positions, self.catalogue.get(positions), strict=True))
        for position, id in self.library.own_ids(positions).items():
            items[position] = replace(items[position], id=id)
        return items

    def picks(self, chosen: Chosen, stars: Floats | None = None, explained: bool = True) -> list[Pick]:
        """`stars`, for each position, are another method's predictions."""
        positions = np.array(list(chosen), np.int64)
        guesses = self.model.stars(self.profile, np.zeros_like(positions), positions)
        if not self.model.knows_stars:
            guesses[:] = np.nan
        if stars is not None:
            guesses = np.where(np.isfinite(stars[positions]), stars[positions], guesses)
        reasons = self.model.reasons(self.profile, positions) if explained else [[] for _ in chosen]
        # A method that predicts no stars does not build on the model, so the model's reasons are not its own.
        if stars is None:
            sources = [source for _, source in chosen.values()]
            reasons = [liked if by == "model" else [] for liked, by in zip(reasons, sources, strict=True)]
        items = self.describe(list({*chosen, *(liked for each in reasons for liked in each)}))
        return [
            _pick(items[position], *chosen[position], guess, [items[each] for each in liked])
            for position, guess, liked in zip(chosen, guesses.tolist(), reasons, strict=True)
        ]


def _pick(item: Item, score: float, source: str, stars: float, liked: list[Item]) -> Pick:
    return Pick(
        id=item.id,
        title=item.title,
        year=item.year,
        creator=item.creator,
        genres=item.genres,
        label=item.label,
        score=round(float(score), 6),
        stars=None if math.isnan(stars) else round(stars, 2),
        because=[each.label for each in liked],
        because_ids=[each.id for each in liked],
        source=source,
    )


def _unlisted(work: Work) -> Pick:
    item = replace(work.described, id=work.own_id or work.item.id)
    return _pick(item, UNKNOWN, "unlisted", math.nan if work.stars is None else work.stars, [])


def _is_within(pick: Pick, genres: Sequence[str], years: Years | None) -> bool:
    first, last = years or (None, None)
    wanted = {genre.casefold() for genre in ([genres] if isinstance(genres, str) else genres)}
    if wanted and wanted.isdisjoint(genre.casefold() for genre in pick.genres):
        return False
    return years is None or (
        pick.year is not None and (first or pick.year) <= pick.year <= (last or pick.year)
    )


# In the default list, every this-many-th place goes to a tip from a method that the member turned on.
_PLACES_FOR_A_TIP = 4
_MAPPED = 60
_STARTING_VARIETY = 0.5
# Of the items that the same members rate, those of the same genres feel the most alike.
_SPARE_CANDIDATES, _GENRE_BONUS = 100, 0.3


class Point(msgspec.Struct, frozen=True):
    """`x` and `y` run from −1 to 1. `stars` is the member's own rating."""

    id: str
    label: str
    genres: tuple[str, ...]
    x: float
    y: float
    stars: float | None


class TasteMap(msgspec.Struct, frozen=True):
    """Well-known items and the member's own, and where the member lies among them."""

    points: list[Point]
    you: tuple[float, float] | None


class Picks(Calls):
    """An item is an id or a title. With `typed`, a number is a title before it is an id."""

    def recommend(
        self,
        n: int = 10,
        *,
        method: str | None = None,
        genres: Sequence[str] = (),
        years: Years | None = None,
        variety: float = 0.0,
        among: Sequence[str] | None = None,
        watchlist: bool = False,
        typed: bool = False,
    ) -> list[Pick]:
        """The best `n` items that are not rated, seen or hidden, in any of `genres` and within `years`.

        Without a `method`, the model's list is mixed with tips from the methods that are turned on.
        `variety`, from 0 to 1, trades score for picks that are unlike each other.
        `among` and `watchlist` give the items to choose from. Those that the catalogue lacks come last.
        """
        _check_count(n)
        if not 0 <= variety <= 1:
            raise BadInput(f"A variety of {variety} is out of range; give a number from 0 to 1.")
        ranker = self._ranker()
        barred = ranker.barred(genres, years)
        offered = ranker.resolve_all(() if among is None else among, typed)
        for work in ranker.library.wanted() if watchlist else ():
            offered.append(_unlisted(work) if work.position is None else work.position)
        if among is not None or watchlist:
            positions = [each for each in offered if isinstance(each, int)]
            barred = np.append(barred, np.setdiff1d(np.arange(ranker.profile.catalogue_size), positions))
        chosen: Chosen = {}
        stars = None
        if method is not None and method != DEFAULT_METHOD:
            scores, stars = method_on(self.device, method).opinion(ranker.profile)
            chosen = {item: (scores[item], method) for item in ranker.best(scores, n, barred, variety)}
            barred = np.append(barred, list(chosen))
        if len(chosen) < n:
            chosen |= ranker.scored(ranker.best(ranker.scores, n - len(chosen), barred, variety))
        picks = ranker.picks(self._with_tips(ranker, chosen, barred) if method is None else chosen, stars)
        rest = {each.id: each for each in offered if isinstance(each, Pick) and each.stars is None}
        return [*picks, *(pick for pick in rest.values() if _is_within(pick, genres, years))][:n]

    def estimate(self, items: Sequence[str], *, method: str | None = None, typed: bool = False) -> list[Pick]:
        """A score and predicted stars for each of these items, in the order given."""
        ranker = self._ranker()
        asked = ranker.resolve_all(items, typed)
        chosen, stars = ranker.scored([each for each in asked if isinstance(each, int)]), None
        if method is not None and method != DEFAULT_METHOD:
            scores, stars = method_on(self.device, method).opinion(
                ranker.profile, np.array(list(chosen), np.int64)
            )
            chosen |= {item: (scores[item], method) for item in chosen if np.isfinite(scores[item])}
        picks = dict(zip(chosen, ranker.picks(chosen, stars), strict=True))
        return [picks[each] if isinstance(each, int) else each for each in asked]

    def similar(self, item: str, n: int = 10, *, typed: bool = False) -> list[Pick]:
        """More like this, less what is rated, seen or hidden."""
        _check_count(n)
        ranker = self._ranker()
        catalogue, size = ranker.catalogue, ranker.profile.catalogue_size
        if isinstance(position := ranker.resolve(item, typed), Pick):
            raise BadInput(f"The catalogue lacks {position.label}, so nothing is known to be like it yet.")
        barred, genres = np.append(ranker.barred(), position), set(catalogue.get([position])[0].genres)
        if (scores := ranker.model.similar(position, size)) is not None:
            near = [each for each in ranker.best(scores, n + _SPARE_CANDIDATES, barred) if scores[each] > 0]
            for each, other in zip(near, catalogue.get(near), strict=True):
                shared = len(genres.intersection(other.genres)) / max(len(genres.union(other.genres)), 1)
                scores[each] += _GENRE_BONUS * shared
            source, least = "model", UNKNOWN
        else:
            # Too few have rated it, so the popular items that share most of its genres come first.
            scores = ranker.popular.copy()
            for genre in genres:
                scores[catalogue.having(size, [genre])] += 3
            source, least = "genres", 1
        chosen = ranker.scored(ranker.best(scores, n, barred), personal=False)
        chosen |= {each: (scores[each], source) for each in chosen if scores[each] > least}
        return ranker.picks(chosen, explained=False)

    def well_known(self, n: int = 10) -> list[Pick]:
        """Titles to rate at the start: widely liked, and unlike each other, so that each says something."""
        _check_count(n)
        ranker = self._ranker()
        best = ranker.best(ranker.popular, n, ranker.barred(), _STARTING_VARIETY)
        return ranker.picks(ranker.scored(best, personal=False), explained=False)

    def taste_map(self) -> TasteMap:
        """The two dimensions in which tastes differ most. Empty until the model knows of any."""
        ranker = self._ranker()
        profile, model = ranker.profile, ranker.model
        own = dict(zip(profile.items.tolist(), profile.stars.tolist(), strict=True))
        shown = np.union1d(
            top_items(ranker.popular, _MAPPED), profile.items[top_items(profile.stars, _MAPPED)]
        )
        places = dict(zip(shown.tolist(), model.directions(shown)[:, :2].tolist(), strict=True))
        items = ranker.describe([position for position, place in places.items() if any(place)])
        points = [
            Point(
                item.id, item.label, item.genres, places[position][0], places[position][1], own.get(position)
            )
            for position, item in items.items()
        ]
        liked = model.directions(profile.items[profile.stars >= NEARLY_LIKED])[:, :2]
        if not liked.any():
            return TasteMap(points, None)
        x, y = liked[liked.any(axis=1)].mean(axis=0).tolist()
        return TasteMap(points, (x, y))

    def _ranker(self) -> Ranker:
        membership = self.home.joined
        public = self.device.public_state_of(membership.community)
        library = self.device.library_in(public)
        profile, excluded = library.profile_and_excluded()
        if not profile.catalogue_size:
            raise NotReady(
                t"The catalogue is empty; {Step('sync')}, or as the organiser {Step('add-items')}."
            )
        return Ranker(
            public.catalogue, library, stored_model(public), profile, excluded, list(membership.sharing)
        )

    def _with_tips(self, ranker: Ranker, chosen: Chosen, barred: Ints) -> Chosen:
        offers = {name: method_on(self.device, name).tips(ranker.profile) for name in ranker.shared}
        if not offers:
            return chosen
        taken, size = {*chosen, *barred.tolist()}, ranker.profile.catalogue_size
        by_rank = sorted(
            (rank, item, name) for name, tips in offers.items() for rank, item in enumerate(tips)
        )
        tips = {item: name for _, item, name in by_rank if item not in taken and item < size}
        listed = list(chosen.items())
        places = range(_PLACES_FOR_A_TIP - 1, len(chosen), _PLACES_FOR_A_TIP)
        for place, item in zip(places, tips, strict=False):
            listed.insert(place, (item, (ranker.scores[item], tips[item])))
        return dict(listed[: len(chosen)])


def _check_count(n: int) -> None:
    if n < 1:
        raise BadInput(f"A list of {n} is too short; ask for at least 1.")
