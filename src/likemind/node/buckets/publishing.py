"""Publishing a noisy profile, and reading those of the bucket."""

from functools import partial
from hashlib import sha256

import numpy as np
from msgspec import Struct

from likemind.blobs.cid import cid_of
from likemind.community.buckets import Post
from likemind.community.wire import encode
from likemind.methods import open_profiles
from likemind.methods.buckets.reading import Reader
from likemind.methods.buckets.scoring import Evidence
from likemind.methods.open_profiles import NAME, Settings
from likemind.node.base import NodeBase
from likemind.node.buckets.lasting_noise import LastingNoise, Outcome
from likemind.node.buckets.place import Place
from likemind.node.buckets.wrapper import Wrapper
from likemind.privacy.perturbation import Cells, Perturbation, read_cells

Remembered = dict[str, dict[int, Outcome]]
"""By item name and true cell. A rating that is changed back gets its old noise back."""


class Publication(Struct, frozen=True):
    """`source` is a digest of the true cells and the noise."""

    source: bytes
    blob: bytes
    ratings: int
    versions: int


def publish(place: Place, perturbation: Perturbation, level: int) -> bool:
    """Returns whether a post was queued."""
    home, noise = place.node.home, LastingNoise(place, perturbation, level)
    source = sha256(encode([place.party.key, noise.terms, level, noise.cells.tobytes()])).digest()
    with home.database.transaction():
        last = home.recall(f"{NAME} publication", Publication) or Publication(b"", b"", 0, 0)
        if last.source != source:
            blob = _noisy(place, noise)
            last = Publication(source, blob, len(place.profile.items), last.versions + (blob != last.blob))
            home.remember(f"{NAME} publication", last)
        return place.post(Post(place.bucket, cid_of(last.blob), len(last.blob), level), [last.blob])


def collect(place: Place) -> list[tuple[Post, Cells]]:
    wrapper, posts, profiles = Wrapper(place.node, place.party, NAME), place.mates(), []
    wrapper.expect(post.blob for post in posts.values())
    for mate, post in posts.items():
        read = partial(read_cells, count=post.items, scale=place.scorer.scale)
        if (cells := wrapper.collect(mate, "profile", post.blob, post.items, read)) is not None:
            profiles.append((post, cells))
    wrapper.finish()
    return profiles


def gather(
    place: Place, profiles: list[tuple[Post, Cells]], noise: Perturbation, settings: Settings
) -> Evidence:
    """The last row stands for this member, whom nobody counts as their own neighbour."""
    scorer = place.scorer
    readers = {level: Reader(noise.raised(level), scorer) for level in {post.level for post, _ in profiles}}
    raters, residuals = np.zeros((2, len(profiles) + 1, scorer.items), np.float32)
    for row, (post, cells) in enumerate(profiles):
        covered = np.arange(min(len(cells), scorer.items))
        raters[row, covered], residuals[row, covered] = readers[post.level].read(cells[covered], covered)
    own_row = np.array([len(profiles)])
    return open_profiles.gather(place.profile, own_row, raters, residuals, place.space, settings, scorer)


def profiles_disclosed(node: NodeBase) -> list[str]:
    if (last := node.home.recall(f"{NAME} publication", Publication)) is None:
        return []
    return [
        f"Your whole profile with noise (versions: {last.versions}; ratings in the last: {last.ratings})."
    ]


def _noisy(place: Place, noise: LastingNoise) -> bytes:
    home, items, true = place.node.home, np.arange(noise.cells.size), noise.cells[0].tolist()
    remembered = home.recall(f"{NAME} noise", Remembered) or {}
    known = [remembered.setdefault(name, {}) for name in noise.names(items)]
    new = items[[true[item] not in known[item] for item in items.tolist()]]
    for item, cell in zip(new.tolist(), noise.first(new).tolist(), strict=True):
        known[item][true[item]] = Outcome(noise.terms, cell)
    home.remember(f"{NAME} noise", remembered)
    return noise.shown(items, [known[item][true[item]] for item in items.tolist()]).tobytes()
