"""What to try next, worked out on the device from stored state. None of it touches the network."""

from collections.abc import Sequence

import msgspec
import numpy as np

from likemind.device.device import Calls
from likemind.errors import BadInput, Parameter
from likemind.maths.profiles import NEARLY_LIKED, Ints
from likemind.maths.ranking import top_items
from likemind.member.ranker import Chosen, Pick, Ranker, Years, is_within, ranker_of, unlisted_pick
from likemind.methods import DEFAULT_METHOD
from likemind.methods.model.scoring import UNKNOWN
from likemind.methods.registry import method_on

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
        discover: bool = False,
        typed: bool = False,
    ) -> list[Pick]:
        """The best `n` items that are not rated, seen or hidden, in any of `genres` and within `years`.

        Without a `method`, the model's list is mixed with tips from the methods that are turned on.
        `variety`, from 0 to 1, trades score for picks that are unlike each other.
        `among` and `watchlist` give the items to choose from. Those that the catalogue lacks come last.
        `discover` gives less obvious titles that still fit.
        """
        _check_count(n)
        if not 0 <= variety <= 1:
            raise BadInput(f"A variety of {variety} is out of range; give a number from 0 to 1.")
        if discover and (variety or method not in (None, DEFAULT_METHOD)):
            raise BadInput(
                t"Discoveries are a list of their own; "
                t"leave out {Parameter('variety')} and {Parameter('method')}."
            )
        ranker = ranker_of(self.device)
        barred = ranker.barred(genres, years)
        offered = ranker.resolve_all(() if among is None else among, typed)
        for work in ranker.library.wanted() if watchlist else ():
            offered.append(unlisted_pick(work) if work.position is None else work.position)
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
            chosen |= ranker.scored(ranker.best(ranker.scores, n - len(chosen), barred, variety, discover))
        picks = ranker.picks(self._with_tips(ranker, chosen, barred) if method is None else chosen, stars)
        rest = {each.id: each for each in offered if isinstance(each, Pick) and each.stars is None}
        return [*picks, *(pick for pick in rest.values() if is_within(pick, genres, years))][:n]

    def estimate(self, items: Sequence[str], *, method: str | None = None, typed: bool = False) -> list[Pick]:
        """A score and predicted stars for each of these items, in the order given."""
        ranker = ranker_of(self.device)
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
        ranker = ranker_of(self.device)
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
        ranker = ranker_of(self.device)
        best = ranker.best(ranker.popular, n, ranker.barred(), _STARTING_VARIETY)
        return ranker.picks(ranker.scored(best, personal=False), explained=False)

    def taste_map(self) -> TasteMap:
        """The two dimensions in which tastes differ most. Empty until the model knows of any."""
        ranker = ranker_of(self.device)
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
