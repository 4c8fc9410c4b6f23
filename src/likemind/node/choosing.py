"""Picks, worked out on the device from stored state. None of it touches the network."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np

from likemind.errors import BadInput, NotReady
from likemind.items.catalogue import Catalogue
from likemind.maths.profiles import Floats, Ints, Profiles
from likemind.maths.ranking import top_items
from likemind.methods.model.model import UNKNOWN, Model
from likemind.methods.model.variety import varied
from likemind.node.base import NodeBase

Years = tuple[int | None, int | None]

# In the default list, every this-many-th place goes to a tip from a method that the member turned on.
_PLACES_FOR_A_TIP = 4
_MAPPED = 60
_STARTING_VARIETY = 0.5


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
    """`model`, `popular`, `catalogue` (its order, for lack of anything better) or an opt-in method."""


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
        view = self._view()
        barred = view.barred(genres, years)
        chosen: dict[int, tuple[float, str]] = {}
        stars = None
        if method not in (None, "model"):
            scores, stars = self.method(str(method)).opinion(view.profile)
            chosen = {item: (scores[item], str(method)) for item in view.best(scores, n, barred, variety)}
        if len(chosen) < n:
            rest = view.best(view.scores, n - len(chosen), np.append(barred, list(chosen)), variety)
            chosen |= {item: (view.scores[item], view.source(item)) for item in rest}
        if method is None:
            chosen = self._with_tips(view, chosen, barred)
        return view.picks(chosen, stars)

    def estimate(self, items: Sequence[str], *, method: str | None = None, typed: bool = False) -> list[Pick]:
        """A score and predicted stars for each of these ids or titles, in the order given."""
        view = self._view()
        names = [items] if isinstance(items, str) else items
        asked = [view.catalogue.resolve(name, typed=typed) for name in names]
        chosen = {item: (view.scores[item], view.source(item)) for item in asked}
        stars = None
        if method not in (None, "model"):
            scores, stars = self.method(str(method)).opinion(view.profile, np.array(list(chosen), np.int64))
            chosen |= {item: (scores[item], str(method)) for item in chosen if np.isfinite(scores[item])}
        picks = dict(zip(chosen, view.picks(chosen, stars), strict=True))
        return [picks[item] for item in asked]

    def similar(self, item: str, n: int = 10, *, typed: bool = False) -> list[Pick]:
        """More like this, less what is rated, seen or hidden."""
        _check_count(n)
        view = self._view()
        position = view.catalogue.resolve(item, typed=typed)
        scores = view.model.similar(position, view.profile.catalogue_size)
        if scores is not None:
            best = view.best(scores, n, np.append(view.barred(), position))
            sources = ["model" if scores[each] > UNKNOWN else "catalogue" for each in best]
        else:
            # Too few have rated it, so the popular items of its genres come first.
            [described] = view.catalogue.get([position])
            scores = view.popular.copy()
            for genre in described.genres:
                scores[view.catalogue.positions_with([genre])] += 2
            best = view.best(scores, n, np.append(view.barred(), position))
            sources = ["genres" if scores[each] >= 1 else view.source(each, False) for each in best]
        chosen = {each: (scores[each], source) for each, source in zip(best, sources, strict=True)}
        return view.picks(chosen, explained=False)

    def well_known(self, n: int = 10) -> list[Pick]:
        """Titles to rate at the start: widely liked, and unlike each other, so that each says something."""
        _check_count(n)
        view = self._view()
        best = view.best(view.popular, n, view.barred(), _STARTING_VARIETY)
        chosen = {item: (view.popular[item], view.source(item, False)) for item in best}
        return view.picks(chosen, explained=False)

    def taste_map(self) -> TasteMap:
        """The two dimensions in which tastes differ most. Empty until the model knows of any."""
        view = self._view()
        profile, model = view.profile, view.model
        own = dict(zip(profile.items.tolist(), profile.stars.tolist(), strict=True))
        favourites = profile.items[top_items(profile.stars, _MAPPED)]
        items = np.union1d(top_items(view.popular, _MAPPED), favourites).astype(np.int64)
        items = items[model.directions(items).any(axis=1)]
        places = np.pad(model.directions(items), ((0, 0), (0, 1)))[:, :2].tolist()
        points = [
            Point(item.id, item.label, item.genres, x, y, own.get(position))
            for position, item, (x, y) in zip(items.tolist(), view.catalogue.get(items), places, strict=True)
        ]
        liked = np.pad(model.directions(profile.items[profile.stars >= 3.5]), ((0, 0), (0, 1)))
        liked = liked[liked.any(axis=1)]
        return TasteMap(
            points, (float(liked[:, 0].mean()), float(liked[:, 1].mean())) if len(liked) else None
        )

    def _view(self) -> "_View":
        library = self.library
        if not (profile := library.profile()).catalogue_size:
            self.home.joined  # noqa: B018
            raise NotReady(
                "The catalogue is empty; run `likemind sync`, or as the organiser `likemind catalogue add`."
            )
        return _View(self.catalogue, self.model, profile, np.array(library.excluded(), np.int64))

    def _with_tips(
        self, view: "_View", chosen: dict[int, tuple[float, str]], barred: Ints
    ) -> dict[int, tuple[float, str]]:
        offers = [(name, self.method(name).tips(view.profile)) for name in self.home.joined.sharing]
        if not offers:
            return chosen
        taken = {*chosen, *barred.tolist()}
        by_rank = sorted((rank, item, name) for name, tips in offers for rank, item in enumerate(tips))
        tips = {item: name for _, item, name in by_rank if item not in taken and item < len(view.scores)}
        listed = list(chosen.items())
        for place, item in zip(
            range(_PLACES_FOR_A_TIP - 1, len(chosen), _PLACES_FOR_A_TIP), tips, strict=False
        ):
            listed.insert(place, (item, (view.scores[item], tips[item])))
        return dict(listed[: len(chosen)])


@dataclass(frozen=True, eq=False)
class _View:
    """One member's state at one moment, although another process may be syncing."""

    catalogue: Catalogue
    model: Model
    profile: Profiles
    excluded: Ints

    @cached_property
    def scores(self) -> Floats:
        return np.asarray(self.model.scores(self.profile)[0])

    @cached_property
    def popular(self) -> Floats:
        return np.asarray(self.model.scores(Profiles.single([], [], self.profile.catalogue_size))[0])

    @cached_property
    def is_personal(self) -> bool:
        return bool(self.model.is_personal(self.profile)[0])

    def source(self, item: int, personal: bool = True) -> str:
        if self.scores[item] == UNKNOWN:
            return "catalogue"
        return "model" if personal and self.is_personal else "popular"

    def barred(self, genres: Sequence[str] = (), years: Years | None = None) -> Ints:
        genres = [genres] if isinstance(genres, str) else genres
        if not genres and years is None:
            return self.excluded
        for genre in genres:
            if not self.catalogue.positions_with([genre]):
                known = ", ".join(self.catalogue.genres()[:40])
                cure = f"choose from {known}" if known else "this catalogue has none, so leave the genre out"
                raise BadInput(f"Nothing has the genre '{genre}'; {cure}.")
        first, last = years or (None, None)
        if first is not None and last is not None and first > last:
            raise BadInput(f"The years {first} to {last} run backwards; give the earlier first.")
        wanted = self.catalogue.positions_with(genres, first, last)
        return np.union1d(np.setdiff1d(np.arange(self.profile.catalogue_size), wanted), self.excluded)

    def best(self, scores: Floats, n: int, barred: Ints, variety: float = 0) -> list[int]:
        barred = barred[barred < len(scores)].astype(np.int64)
        best = varied(self.model, scores, n, barred, variety) if variety else top_items(scores, n, barred)
        return list(best.tolist())

    def picks(
        self, chosen: dict[int, tuple[float, str]], stars: Floats | None = None, explained: bool = True
    ) -> list[Pick]:
        """`stars`, for each position, are another method's predictions."""
        items = np.array(list(chosen), np.int64)
        predicted = self.model.stars(self.profile, np.zeros_like(items), items)
        if self.model.is_empty:
            predicted[:] = np.nan
        if stars is not None:
            predicted = np.where(np.isfinite(stars[items]), stars[items], predicted)
        reasons = self.model.reasons(self.profile, items) if explained else [[] for _ in chosen]
        positions = list({*chosen, *(liked for each in reasons for liked in each)})
        described = dict(zip(positions, self.catalogue.get(positions), strict=True))
        return [
            Pick(
                item.id,
                item.title,
                item.year,
                item.creator,
                item.genres,
                item.label,
                round(float(score), 6),
                round(guess, 2) if guess == guess else None,
                [described[each].label for each in liked],
                [described[each].id for each in liked],
                source,
            )
            for (position, (score, source)), guess, liked in zip(
                chosen.items(), predicted.tolist(), reasons, strict=True
            )
            for item in [described[position]]
        ]


def _check_count(n: int) -> None:
    if n < 1:
        raise BadInput(f"A list of {n} is too short; ask for at least 1.")
