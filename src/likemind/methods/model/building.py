"""From a starter and the released sums to the model."""

from collections.abc import Sequence

import numpy as np

from likemind.maths.spectral import denoised, principal
from likemind.methods.model.model import TOP_STARS, Model, liking
from likemind.methods.model.starter import decode_starter
from likemind.privacy.encoding import Release, pair_matrix


def build_model(
    starter: bytes | None, releases: Sequence[Release], catalogue_size: int, lowest: float
) -> Model:
    """`releases` are the plausible ones, oldest first."""
    size, half = catalogue_size, (TOP_STARS - lowest) / 2
    counts, sums, weight, sigma, members = np.zeros(size), np.zeros(size), 1e-12, 0.0, 0
    factors = [np.zeros((size, 0))]
    for release in releases:
        sigma, members = release.sigma, max(members, release.members)
        for block in release.layout.blocks:
            gain, cells = release.layout.weight_of(block), release.cells(block)
            if block.kind == "pairs":
                found = denoised(pair_matrix(cells), sigma, 128)
                factors[1:] = [np.zeros((size, found.shape[1]))]
                factors[1][list(block.items)] = found
            else:
                (counts if block.kind == "counts" else sums)[: len(cells)] += gain * cells[:size]
                weight += gain**2 / 2
    sigma /= weight**0.5
    seen = counts / weight > 3 * sigma
    counts, sums = seen * counts / weight, seen * sums / weight
    stars = sums * half + counts * (lowest + half)
    if starter is not None:
        public = decode_starter(starter)
        known = min(size, len(public.counts))
        counts[:known] += public.counts[:known]
        stars[:known] += public.stars[:known]
        factors.append(np.pad(public.factors[:known], ((0, size - known), (0, 0))))
        members += public.members
    average = stars.sum() / counts.sum() if counts.any() else lowest + half
    doubt = 4 + 10 * sigma**2 * seen / np.maximum(counts, 1)
    means = np.clip((stars + doubt * average) / (counts + doubt), lowest, TOP_STARS)
    values, vectors = principal(np.hstack(factors), 128)
    filtered = vectors * np.sqrt(values / (values + 0.05 * values.max(initial=0)))
    popularity = counts * liking(means) / max(members, 1)
    return Model(
        lowest, len(releases), float(average), *(a.astype(np.float32) for a in (popularity, means, filtered))
    )
