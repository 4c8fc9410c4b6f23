"""From ratings to scores. One member's take microseconds, so whatever can be is worked out in advance."""

from typing import TYPE_CHECKING

import numpy as np

from likemind.maths.profiles import Floats, Ints, Profiles

if TYPE_CHECKING:
    from likemind.methods.model.model import Model

UNKNOWN = -1.0
"""The score of an item that nobody is known to have rated. It is below every other."""


class Scorer:
    """`rows` and `voices` are by position, with a last entry that stands for all later positions."""

    def __init__(self, model: Model, rows: Ints, voices: Floats, popularity_by_row: Floats) -> None:
        gains, blends = model.gains, model.blends
        own = len(gains) - blends.shape[1]
        self._rows, self._listed_rows = rows, rows[:-1]
        # Items that are not placed get the last row, with no voice.
        self._voting_rows, self._voices = rows % len(gains), voices / gains[rows]
        # One table, with the gains in it, serves both products, so that it stays in the processor's cache.
        self._vectors = model.vectors * gains[:, np.newaxis]
        self._own, self._span = self._vectors[:own].T, model.span.reshape(model.dimensions, len(blends))
        # Scores by row have a spare last column, which items that are not placed read.
        self._blends = np.pad(blends * gains[own:], [(0, 0), (0, 1)])
        self._popularity = np.append(popularity_by_row, np.float32(0))
        self._floors = np.full((1, len(gains) + 1), UNKNOWN / 2, np.float32)

    def scores(self, profiles: Profiles, votes: Floats) -> Floats:
        items, weights = profiles.items.astype(np.intp), votes.astype(np.float32)
        weights *= self._voices.take(items, mode="clip")
        tastes = profiles.times(weights, self._vectors, self._voting_rows.take(items, mode="clip"))
        by_row = np.concatenate([tastes.dot(self._own), tastes.dot(self._span).dot(self._blends)], axis=1)
        if impersonal := profiles.lacking(weights):
            by_row[impersonal] = self._popularity
        return self.spread_out(by_row, profiles.catalogue_size)

    def spread_out(self, by_row: Floats, catalogue_size: int) -> Floats:
        """Scores with a column for each row and a spare one, as scores with a column for each position."""
        np.maximum(by_row, self._floors, out=by_row)
        by_row[:, -1] = UNKNOWN
        rows = self._listed_rows
        if catalogue_size != len(rows):
            rows = self._rows.take(np.arange(catalogue_size), mode="clip")
        return by_row.take(rows, axis=1, mode="wrap")
