"""The settings, what a member adds to a bucket's sum, and what the sum says."""

import math
from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta

from likemind.limits import DAY
from likemind.maths.profiles import Floats, Profiles
from likemind.methods.buckets.scoring import BucketEvidence, BucketScorer
from likemind.methods.buckets.settings import AS_PUBLISHED, Amount, BucketSettings, Positive, Seconds
from likemind.protocol.accounting import Privacy
from likemind.protocol.layout import COUNTS_AND_SUMS, Layout
from likemind.secure_sum.encoding import Contribution, Release, encode

NAME = "bucket-average"

_FRACTION_OF_THE_BUDGET = 0.8


class BucketAverageSettings(BucketSettings, frozen=True, kw_only=True):
    bucket_size: Positive = 200
    smallest: Annotated[int, Meta(ge=3, le=10_000)] = 10
    shrinkage: Amount = 40.0
    pull: Amount = 0.03
    average: Literal["rated", "filled"] = "rated"
    """Whether an item's average is over its raters, or over everyone, with the public mean for the rest."""
    clip: Annotated[float, Meta(ge=0.1, le=5)] = 1.5
    """The largest residual, in stars."""
    noisy: bool = True
    patience: Seconds = 3 * DAY
    """How long a round that has its minimum waits for the rest of the bucket."""


PAPER = msgspec.convert(
    {**AS_PUBLISHED, "smallest": 3, "average": "filled", "clip": 2.5, "noisy": False}, BucketAverageSettings
)


def terms(settings: BucketAverageSettings, privacy: Privacy) -> Privacy:
    return privacy if settings.noisy else msgspec.structs.replace(privacy, epsilon=math.inf)


def plan_round(
    settings: BucketAverageSettings, items: int, largest_batch: int, privacy: Privacy, trustees: int
) -> Layout:
    blocks = [block for block in COUNTS_AND_SUMS if settings.average == "rated" or block.kind == "sums"]
    return Layout.scaled(blocks, _FRACTION_OF_THE_BUDGET, items, largest_batch, privacy, trustees)


def contribute(
    profiles: Profiles,
    spent: Floats,
    layout: Layout,
    privacy: Privacy,
    settings: BucketAverageSettings,
    scorer: BucketScorer,
) -> Contribution:
    """Residuals are from public means, so one rating moves one count and one sum, and nothing else."""
    residuals = (profiles.stars - scorer.means[profiles.items]) / settings.clip
    return encode(profiles, {"counts": np.ones(len(residuals)), "sums": residuals}, spent, layout, privacy)


def gather(
    releases: Sequence[Release], settings: BucketAverageSettings, scorer: BucketScorer
) -> BucketEvidence:
    """One bucket's releases, added up. Each rating counts for as much as it paid."""
    totals, variance = {"counts": np.zeros(scorer.items), "sums": np.zeros(scorer.items)}, 0.0
    for release in releases:
        for block in release.layout.blocks:
            unit = (settings.clip if block.kind == "sums" else 1) / release.layout.weight_of(block)
            cells = release.cells(block)[: scorer.items] * unit
            totals[block.kind][: len(cells)] += cells
            variance += (release.sigma * unit) ** 2 if block.kind == "sums" else 0
    mates = float(sum(release.members for release in releases))
    raters = (
        np.clip(totals["counts"], 0, mates) if settings.average == "rated" else np.full(scorer.items, mates)
    )
    # Each real rating adds about one square star of variance. Where the noise adds more, believe less.
    belief = raters / np.maximum(raters + variance, 1e-9)
    raters, residuals = (belief * raters)[np.newaxis], (belief * totals["sums"])[np.newaxis]
    return BucketEvidence(raters, scorer.centred(raters, residuals), np.full((1, 1), mates))
