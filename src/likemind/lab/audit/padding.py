"""An organiser fills the batch with puppets, and so sees one member's vector under the noise alone.

The noise hides any one rating, but not many together. The organiser holds one seat, knows that trustee's
noise, and has a list of public profiles, among which is the member's.
"""

import math
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from likemind.lab.audit.results import Exposure, picked_rightly, victims
from likemind.lab.audit.worst_case import club_layout, lifetime
from likemind.lab.metrics import proportion
from likemind.maths.profiles import Floats, Ints, Profiles
from likemind.methods.simulation import Trial, blocks
from likemind.protocol.layout import Block, Layout

_BANDS = 1, 50, 150, 400, math.inf
_MOST_IN_A_BAND, _GENRES = 250, 10
# Several rounds get more past the cap than one does. The last takes all that is left.
_GREEDY_FRACTIONS = 0.5, 0.5, 0.5, 1.0


def pad_batches(trial: Trial) -> list[Exposure]:
    public = trial.train.rows(victims(trial))
    sizes, shuffled = np.diff(public.starts), trial.random("padding").permutation(public.members)
    genres, exposures = _genres(trial), []
    for rounds, layouts in _plans(trial).items():
        vectors = _vectors(trial, public, layouts)
        for fewest, beyond in pairwise(_BANDS):
            band = shuffled[(fewest <= sizes[shuffled]) & (sizes[shuffled] < beyond)][:_MOST_IN_A_BAND]
            if not len(band):
                continue
            picked, estimates = _attack(trial, vectors, band, layouts, genres)
            own = public.rows(band)
            truth = own.times(np.ones(len(own.items)), genres)
            agreement, most = _agreement(estimates, truth), int(sizes[band].max())
            if found := proportion(picked):
                exposures.append(Exposure(rounds, int(fewest), most, found, 1 / public.members, agreement))
    return exposures


def _plans(trial: Trial) -> dict[str, list[Layout]]:
    size, terms = trial.train.catalogue_size, (trial.privacy, trial.trustees)
    usual = club_layout(trial)
    greedy = [
        Layout.scaled([Block("counts", 1.0)], fraction, size, usual.largest_batch, *terms)
        for fraction in _GREEDY_FRACTIONS
    ]
    return {"a club's first round": [usual], f"{len(greedy)} rounds of counts": greedy}


def _vectors(trial: Trial, public: Profiles, layouts: list[Layout]) -> csr_array[np.float64]:
    """A row for each member: what the real encoder sends in each round, with the scale divided out."""
    cells, values = [], []
    for member in range(public.members):
        sent = zip(lifetime(trial, public.rows([member]), layouts), layouts, strict=True)
        vector = np.concatenate([each.view(np.int32) / layout.scale for each, layout in sent])
        cells.append(np.flatnonzero(vector))
        values.append(vector[cells[-1]])
    starts = np.cumsum([0, *map(len, cells)])
    shape = public.members, sum(layout.length for layout in layouts)
    return csr_array((np.concatenate(values), np.concatenate(cells), starts), shape=shape)


def _attack(
    trial: Trial, vectors: csr_array[np.float64], band: Ints, layouts: list[Layout], genres: Floats
) -> tuple[Floats, Floats]:
    """Whether each member of the band is the likeliest profile, and a guess at their count in each genre."""
    random, size, sigma = trial.random("padded noise"), len(genres), trial.privacy.sigma
    # A cell is believed as far as members differ in it, beside the noise.
    rates = np.bincount(trial.train.items, minlength=size) / trial.train.members
    believed = genres * (rates / (rates + sigma**2 + 1e-12))[:, np.newaxis]
    firsts = np.cumsum([0, *(layout.length for layout in layouts[:-1])])
    halves, picked, estimates = vectors.multiply(vectors).sum(axis=1) / 2, [], []
    for members in blocks(band, vectors.shape[1]):
        seen = vectors[members].toarray()
        seen += sigma * random.standard_normal(seen.shape, np.float32)
        picked.append(picked_rightly((vectors @ seen.T).T - halves, members))
        counts = np.add.reduce([seen[:, first : first + size] for first in firsts])
        estimates.append(counts @ believed)
    return np.concatenate(picked), np.concatenate(estimates)


def _genres(trial: Trial) -> Floats:
    """Items by the most rated genres, with 1 where the item has the genre."""
    size = trial.train.catalogue_size
    columns: dict[str, list[int]] = {}
    for position, item in enumerate(trial.items):
        for genre in item.genres:
            columns.setdefault(genre, []).append(position)
    raters = np.bincount(trial.train.items, minlength=size)
    chosen = sorted(columns.values(), key=lambda items: -raters[items].sum())[:_GENRES]
    genres = np.zeros((size, len(chosen)))
    for column, items in enumerate(chosen):
        genres[items, column] = 1
    return genres


def _agreement(estimates: Floats, truth: Floats) -> float | None:
    """The correlation over members, as a mean over the genres in which they differ."""
    columns = [
        np.corrcoef(guessed, true)[0, 1]
        for guessed, true in zip(estimates.T, truth.T, strict=True)
        if len(true) > 2 and np.ptp(true) and np.ptp(guessed)
    ]
    return float(np.mean(columns)) if columns else None
