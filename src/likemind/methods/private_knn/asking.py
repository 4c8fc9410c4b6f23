"""Whom to ask about an item, and what the answers add up to.

`heard` has a row for each item that an asker wants to know about, and a column for each of its mates,
nearest first. It holds their answers, or `UNASKED`, `AWAITED` or `SILENT`.
"""

import numpy as np

from likemind.maths.knn import nearest_first
from likemind.maths.profiles import Floats, Ints, Profiles
from likemind.maths.ranking import NO_ITEM, top_lists
from likemind.methods.buckets.reading import Reader
from likemind.methods.buckets.scoring import Evidence, Scorer
from likemind.methods.private_knn.settings import Settings
from likemind.privacy.elgamal import SCALE
from likemind.privacy.perturbation import UNRATED, Cells

UNASKED, AWAITED = 253, 254


def candidates(profiles: Profiles, settings: Settings, scorer: Scorer) -> tuple[Ints, Ints]:
    """Owners and items to ask about for a list: the baseline's best, or else the catalogue's first."""
    scores = (
        scorer.model.scores(profiles) if scorer.has_baseline else np.zeros((profiles.members, scorer.items))
    )
    lists = top_lists(scores, settings.candidates, profiles)
    owners, places = np.nonzero(lists != NO_ITEM)
    return owners, lists[owners, places]


def ranked_mates(products: Ints, neighbours: int) -> tuple[Ints, Floats]:
    """For each asker, the columns of its nearest mates and their weights."""
    mates = nearest_first(products.astype(np.float64))[:, :neighbours]
    # A distant mate's rating is still better than none.
    return mates, np.clip(np.take_along_axis(products, mates, axis=1) / SCALE**2, 0.01, 1)


def next_questions(heard: Cells, settings: Settings) -> tuple[Ints, Ints]:
    """Rows and columns: those not yet asked among the nearest mates who have, or may have, a rating."""
    unasked = heard == UNASKED
    hopeful = (unasked | (heard < UNRATED) | (heard == AWAITED)).cumsum(axis=1, dtype=np.int16)
    rows, columns = np.nonzero(unasked & (hopeful <= min(settings.ratings_wanted, heard.shape[1])))
    return rows, columns


def gather(
    heard: Cells, owners: Ints, items: Ints, weights: Floats, reader: Reader, scorer: Scorer
) -> Evidence:
    """`owners` and `items` name the rows of `heard`; `weights` is askers by mates."""
    rated, shifted = reader.read(np.minimum(heard, UNRATED), items[:, np.newaxis])
    counted = weights[owners] * (heard <= UNRATED)
    raters, residuals, mates = np.zeros((3, len(weights), scorer.items), np.float32)
    raters[owners, items] = (counted * rated).sum(axis=1)
    residuals[owners, items] = (counted * shifted).sum(axis=1)
    mates[owners, items] = counted.sum(axis=1)
    return Evidence(raters, scorer.centred(raters, residuals), mates)
