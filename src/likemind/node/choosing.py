"""What to try next, worked out on the device from stored state. None of it touches the network."""

from collections.abc import Sequence

import msgspec
import numpy as np

from likemind.errors import BadInput, NotReady
from likemind.maths.profiles import Ints
from likemind.maths.ranking import top_items
from likemind.methods.model.model import LIKED
from likemind.methods.model.scoring import UNKNOWN
from likemind.node.base import NodeBase
from likemind.node.picks import Chosen, Outlook, Pick, Years

__all__ = ["Choosing", "Pick", "Point", "TasteMap"]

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


class Choosing(NodeBase):
    """An item is an id or a title. With `typed`, text that is both is refused."""

    def recommend(
        self,
        n: int = 10,
        *,
        method: str | None = None,
        genres: Sequence[str] = (),
        years: Years | None = None,
        variety: float = 0.0,
    ) -> list[Pick]:
        """The best `n` items that are not rated, seen or hidden, in any of `genres` and within `years`.

        Without a `method`, the model's list is mixed with tips from the methods that are turned on.
        `variety`, from 0 to 1, trades score for picks that are unlike each other.
        """
        _check_count(n)
        if not 0 <= variety <= 1:
            raise BadInput(f"A variety of {variety} is out of range; give a number from 0 to 1.")
        outlook = self._outlook()
        barred = outlook.barred(genres, years)
        chosen: Chosen = {}
        stars = None
        if method is not None and method != "model":
            scores, stars = self.method(method).opinion(outlook.profile)
            chosen = {item: (scores[item], method) for item in outlook.best(scores, n, barred, variety)}
            barred = np.append(barred, list(chosen))
        if len(chosen) < n:
            chosen |= outlook.scored(outlook.best(outlook.scores, n - len(chosen), barred, variety))
        return outlook.picks(self._with_tips(outlook, chosen, barred) if method is None else chosen, stars)

    def estimate(self, items: Sequence[str], *, method: str | None = None, typed: bool = False) -> list[Pick]:
        """A score and predicted stars for each of these items, in the order given."""
        outlook = self._outlook()
        asked = [outlook.resolve(name, typed) for name in ([items] if isinstance(items, str) else items)]
        chosen, stars = outlook.scored(asked), None
        if method is not None and method != "model":
            scores, stars = self.method(method).opinion(outlook.profile, np.array(list(chosen), np.int64))
            chosen |= {item: (scores[item], method) for item in chosen if np.isfinite(scores[item])}
        picks = dict(zip(chosen, outlook.picks(chosen, stars), strict=True))
        return [picks[item] for item in asked]

    def similar(self, item: str, n: int = 10, *, typed: bool = False) -> list[Pick]:
        """More like this, less what is rated, seen or hidden."""
        _check_count(n)
        outlook = self._outlook()
        catalogue, size = outlook.catalogue, outlook.profile.catalogue_size
        position = outlook.resolve(item, typed)
        barred, genres = np.append(outlook.barred(), position), set(catalogue.get([position])[0].genres)
        if (scores := outlook.model.similar(position, size)) is not None:
            near = [each for each in outlook.best(scores, n + _SPARE_CANDIDATES, barred) if scores[each] > 0]
            for each, other in zip(near, catalogue.get(near), strict=True):
                shared = len(genres.intersection(other.genres)) / max(len(genres.union(other.genres)), 1)
                scores[each] += _GENRE_BONUS * shared
            source, least = "model", UNKNOWN
        else:
            # Too few have rated it, so the popular items that share most of its genres come first.
            scores = outlook.popular.copy()
            for genre in genres:
                scores[catalogue.having(size, [genre])] += 3
            source, least = "genres", 1
        chosen = outlook.scored(outlook.best(scores, n, barred), personal=False)
        chosen |= {each: (scores[each], source) for each in chosen if scores[each] > least}
        return outlook.picks(chosen, explained=False)

    def well_known(self, n: int = 10) -> list[Pick]:
        """Titles to rate at the start: widely liked, and unlike each other, so that each says something."""
        _check_count(n)
        outlook = self._outlook()
        best = outlook.best(outlook.popular, n, outlook.barred(), _STARTING_VARIETY)
        return outlook.picks(outlook.scored(best, personal=False), explained=False)

    def taste_map(self) -> TasteMap:
        """The two dimensions in which tastes differ most. Empty until the model knows of any."""
        outlook = self._outlook()
        profile, model = outlook.profile, outlook.model
        own = dict(zip(profile.items.tolist(), profile.stars.tolist(), strict=True))
        shown = np.union1d(
            top_items(outlook.popular, _MAPPED), profile.items[top_items(profile.stars, _MAPPED)]
        )
        places = dict(zip(shown.tolist(), model.directions(shown)[:, :2].tolist(), strict=True))
        items = outlook.describe([position for position, place in places.items() if any(place)])
        points = [
            Point(
                item.id, item.label, item.genres, places[position][0], places[position][1], own.get(position)
            )
            for position, item in items.items()
        ]
        liked = model.directions(profile.items[profile.stars >= LIKED])[:, :2]
        if not liked.any():
            return TasteMap(points, None)
        x, y = liked[liked.any(axis=1)].mean(axis=0).tolist()
        return TasteMap(points, (x, y))

    def _outlook(self) -> Outlook:
        membership = self.home.joined
        commons = self.commons_of(membership.community)
        library = self._library_in(commons)
        profile, excluded = library.profile_and_excluded()
        if not profile.catalogue_size:
            raise NotReady(
                "The catalogue is empty; run `likemind sync`, or as the organiser `likemind catalogue add`."
            )
        return Outlook(commons.catalogue, library, commons.model, profile, excluded, list(membership.sharing))

    def _with_tips(self, outlook: Outlook, chosen: Chosen, barred: Ints) -> Chosen:
        offers = {name: self.method(name).tips(outlook.profile) for name in outlook.shared}
        if not offers:
            return chosen
        taken, size = {*chosen, *barred.tolist()}, outlook.profile.catalogue_size
        by_rank = sorted(
            (rank, item, name) for name, tips in offers.items() for rank, item in enumerate(tips)
        )
        tips = {item: name for _, item, name in by_rank if item not in taken and item < size}
        listed = list(chosen.items())
        places = range(_PLACES_FOR_A_TIP - 1, len(chosen), _PLACES_FOR_A_TIP)
        for place, item in zip(places, tips, strict=False):
            listed.insert(place, (item, (outlook.scores[item], tips[item])))
        return dict(listed[: len(chosen)])


def _check_count(n: int) -> None:
    if n < 1:
        raise BadInput(f"A list of {n} is too short; ask for at least 1.")
