"""The settings, and what a bucket's noisy profiles say to each of its members."""

import msgspec
import numpy as np

from likemind.maths.profiles import Floats, Ints, Profiles, liking
from likemind.maths.ranking import directions, neighbour_weights
from likemind.methods.buckets.scoring import BucketEvidence, BucketScorer
from likemind.methods.buckets.settings import AS_PUBLISHED, Amount, CellSettings, Positive
from likemind.methods.spaces import Space, TasteSpace

NAME = "open-profiles"


class OpenProfilesSettings(CellSettings, frozen=True, kw_only=True):
    bucket_size: Positive = 200
    neighbours: Positive = 60
    pull: Amount = 0.1


PAPER = msgspec.convert(
    {**AS_PUBLISHED, "noise": "gaussian", "amount": 0.25, "neighbours": 1000}, OpenProfilesSettings
)


def gather(
    readers: Profiles,
    own_rows: Ints,
    raters: Floats,
    residuals: Floats,
    space: Space,
    settings: OpenProfilesSettings,
    scorer: BucketScorer,
) -> BucketEvidence:
    """`raters` and `residuals` are the bucket's profiles as read, in which each reader has one of `own_rows`.

    Readers compare their true ratings, which never leave the device, with their mates' noisy ones.
    """
    if isinstance(space, TasteSpace):
        placed = np.flatnonzero(space.basis[: scorer.items].any(axis=1))
        rated = raters[:, placed]
        stars = scorer.means[placed] + residuals[:, placed] / np.maximum(rated, 1e-9)
        mates = directions((rated * liking(stars)) @ space.basis[placed])
        similarities = directions(space.vectors(readers)) @ mates.T
    else:
        centred = residuals + raters * (scorer.means - scorer.middle)
        own = readers.stars - scorer.middle
        lengths = np.sqrt(np.bincount(readers.owners, own**2, readers.members))
        similarities = readers.times(own, directions(centred).T) / np.maximum(lengths, 1e-9)[:, np.newaxis]
    similarities[np.arange(readers.members), own_rows] = 0
    weights = neighbour_weights(similarities, settings.neighbours).astype(np.float32)
    return BucketEvidence(
        weights @ raters, weights @ scorer.centred(raters, residuals), weights.sum(axis=1, keepdims=True)
    )
