"""One member's scores at one moment, and how they become picks with titles, stars and reasons."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np

from likemind.errors import BadInput
from likemind.items.catalogue import Catalogue
from likemind.items.item import Item
from likemind.maths.profiles import Floats, Ints, Profiles
from likemind.maths.ranking import top_items
from likemind.methods.model.model import Model
from likemind.methods.model.scoring import UNKNOWN
from likemind.methods.model.variety import varied
from likemind.node.library import Library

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
    """`model`, `popular`, `genres`, `catalogue` (its order, for lack of better) or an opt-in method."""


@dataclass(frozen=True, eq=False)
class Outlook:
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

    def resolve(self, text: str, typed: bool) -> int:
        text = str(text)  # an app's ids may be numbers
        work = None if typed else self.library.with_own_id(text)
        if work and work.position is not None:
            return work.position
        return self.catalogue.resolve(text, typed=typed)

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
            items[position] = msgspec.structs.replace(items[position], id=id)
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
