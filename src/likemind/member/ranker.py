"""One member's scores from the stored model, and the picks that they become, each with its reasons."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np
from msgspec.structs import replace

from likemind.catalogue.catalogue import Catalogue
from likemind.catalogue.item import VIDEO, Item, named
from likemind.device.device import Device
from likemind.device.library import Library
from likemind.device.works import Work
from likemind.errors import BadInput, NotReady, Step
from likemind.maths.profiles import Floats, Ints, Profiles
from likemind.maths.ranking import top_items
from likemind.member.naming import Naming, text_of
from likemind.methods.model.facts import checksum
from likemind.methods.model.lists import discoveries, varied
from likemind.methods.model.model import Model, stored_model
from likemind.methods.model.scoring import UNKNOWN, Unlisted, votes_of
from likemind.methods.model.traits import maker_of, series_of

Years = tuple[int | None, int | None]
Chosen = dict[int, tuple[float, str]]
"""Positions in the order listed, each with its score and its source."""

_GENRES_SUGGESTED = 40
_OWN_SOURCES, _DIRECTED = ("model", "popular", "catalogue"), ("film", "series", "anime", VIDEO)
# A maker or a series is named where it gives this part of a score.
_KIN_PART, _REASONS = 0.25, 3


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
    """`model`, `popular`, `genres`, `catalogue` (from its facts alone) or an opt-in method.

    `unlisted` is one of the member's own that the catalogue lacks, and `unknown` a name with a `problem`.
    """
    problem: str = ""
    reason: str = ""
    """`by` an author, `directed by` someone or `in the series`, where that is what led here."""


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
        return np.asarray(self.model.scores(self.profile, self.unlisted)[0])

    @cached_property
    def unlisted(self) -> Unlisted:
        return self.library.rated_outside()

    @cached_property
    def popular(self) -> Floats:
        return np.asarray(self.model.scores(Profiles.single([], [], self.profile.catalogue_size))[0])

    def scored(self, items: Sequence[int], personal: bool = True) -> Chosen:
        """These items with the model's scores or, not `personal`, with their popularity."""
        source = "model" if personal and self.model.is_personal(self.profile)[0] else "popular"
        scores = (self.scores if personal else self.popular)[list(items)].tolist()
        placed = self.model.rows_of(np.array(items, np.intp)) >= 0
        return {
            item: (score, source if is_placed else "catalogue")
            for item, score, is_placed in zip(items, scores, placed.tolist(), strict=True)
        }

    def resolve(self, text: str, typed: bool) -> int | Pick:
        """A position or, for what the catalogue lacks, the little that can be said of it."""
        found = Naming(self.library, self.catalogue, typed).title(text_of(text))
        if not isinstance(found, Work):
            return found
        [work] = self.library.shown([found])
        return unlisted_pick(work) if work.position is None else work.position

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
        if not genres and years is None:
            return self.excluded
        return np.append(self.outside(genres, years), self.excluded)

    def outside(self, genres: Sequence[str], years: Years | None) -> Ints:
        genres = [genres] if isinstance(genres, str) else genres
        size = self.profile.catalogue_size
        for genre in genres:
            if not self.catalogue.having(size, [genre]).any():
                known = ", ".join(self.catalogue.genres()[:_GENRES_SUGGESTED])
                cure = f"choose from {known}" if known else "this catalogue has none, so leave the genre out"
                raise BadInput(f"Nothing has the genre '{genre}'; {cure}.")
        first, last = years or (None, None)
        if first is not None and last is not None and first > last:
            raise BadInput(f"The years {first} to {last} run backwards; give the earlier first.")
        return np.flatnonzero(~self.catalogue.having(size, genres, first, last))

    def best(
        self, scores: Floats, n: int, barred: Ints, variety: float = 0, discover: bool = False
    ) -> list[int]:
        scores = scores[: self.profile.catalogue_size]
        barred = barred[barred < len(scores)].astype(np.int64)
        if discover:
            return list(discoveries(self.model, self.profile, n, barred, self.unlisted).tolist())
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
        kin = self._kin(positions, chosen) if explained else {}
        liked = {each for some in (*reasons, *(some for _, some in kin.values())) for each in some}
        items = self.describe(list({*chosen, *liked}))
        picks = []
        for position, guess, some in zip(chosen, guesses.tolist(), reasons, strict=True):
            pick = _pick(items[position], *chosen[position], guess, [items[each] for each in some])
            picks.append(self._explained(pick, items, position, *kin[position]) if position in kin else pick)
        return picks

    def _kin(self, positions: Ints, chosen: Chosen) -> dict[int, tuple[bool, list[int]]]:
        """For each pick that owes much to a series or else a maker: which, and the member's likes of it."""
        found, scorer = {}, self.model.scorer if self.model.size else None
        profile = self.profile.where(
            (self.profile.items < self.model.size) & (votes_of(self.profile.stars) > 0)
        )
        for kin, pulls in scorer.kin(self.profile, self.unlisted) if scorer else ():
            for position in positions[positions < len(pulls)].tolist():
                score, source = chosen[position]
                if source in _OWN_SOURCES and pulls[position] > _KIN_PART * score > 0:
                    same = (kin.groups[profile.items] == kin.groups[position]) & (profile.items != position)
                    best = profile.items[same][np.argsort(-profile.stars[same], kind="stable")]
                    found[position] = kin is self.model.facts.series, best[:_REASONS].tolist()
        return found

    def _explained(
        self, pick: Pick, items: Mapping[int, Item], position: int, is_series: bool, likes: list[int]
    ) -> Pick:
        item, name_of = items[position], series_of if is_series else maker_of
        name = name_of(item)
        outside = [
            each for each, stars in self.unlisted if stars >= 3 and checksum(name_of(each)) == checksum(name)
        ]
        if not (liked := [*(items[each] for each in likes), *outside][:_REASONS]):
            return pick
        if is_series:
            reason = item.series and f"in the series {item.series}"
        elif not named([name]):
            reason = "by the same director"
        else:
            reason = f"by {name}" if item.creator or item.kind not in _DIRECTED else f"directed by {name}"
        labels, ids = [each.label for each in liked], [each.id for each in liked]
        return replace(pick, because=labels, because_ids=ids, reason=reason)


def ranker_of(device: Device) -> Ranker:
    membership = device.home.joined
    public = device.public_state_of(membership.community)
    library = device.library_in(public)
    profile, excluded = library.profile_and_excluded()
    if not profile.catalogue_size:
        raise NotReady(t"The catalogue is empty; {Step('sync')}, or as the organiser {Step('add-items')}.")
    return Ranker(
        public.catalogue, library, stored_model(public), profile, excluded, list(membership.sharing)
    )


def _pick(item: Item, score: float, source: str, stars: float, liked: list[Item]) -> Pick:
    return Pick(
        id=item.id,
        title=item.title,
        year=item.year,
        creator=item.creator,
        genres=item.genres,
        label=item.label,
        score=float(f"{score:.6g}"),
        stars=None if math.isnan(stars) else round(stars, 2),
        because=[each.label for each in liked],
        because_ids=[each.id for each in liked],
        source=source,
    )


def unlisted_pick(work: Work) -> Pick:
    item = replace(work.described, id=work.own_id or work.item.id)
    return _pick(item, UNKNOWN, "unlisted", math.nan if work.stars is None else work.stars, [])


def is_within(pick: Pick, genres: Sequence[str], years: Years | None) -> bool:
    first, last = years or (None, None)
    wanted = {genre.casefold() for genre in ([genres] if isinstance(genres, str) else genres)}
    if wanted and wanted.isdisjoint(genre.casefold() for genre in pick.genres):
        return False
    return years is None or (
        pick.year is not None and (first or pick.year) <= pick.year <= (last or pick.year)
    )
