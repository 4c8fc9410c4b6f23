"""Publishing a noisy profile, and reading those of the bucket."""

from functools import partial

import numpy as np
from msgspec import Struct

from likemind.blobs.cid import cid_of
from likemind.community.buckets import Post
from likemind.methods import open_profiles
from likemind.methods.buckets.reading import Reader
from likemind.methods.buckets.scoring import Evidence
from likemind.methods.open_profiles import NAME, Settings
from likemind.node.base import NodeBase
from likemind.node.buckets.lasting_noise import first_noise, item_names
from likemind.node.buckets.place import Place
from likemind.node.buckets.wrapper import Wrapper
from likemind.privacy.perturbation import UNRATED, Cells, Perturbation, cells_of, on_scale, read_cells

Remembered = dict[str, dict[int, int]]
"""By item name and true cell, the noisy cell. A rating that is changed back gets its old noise back."""


class Publication(Struct, frozen=True):
    community: bytes
    cells: bytes
    blob: bytes
    number: int


def publish(place: Place, noise: Perturbation, level: int) -> bool:
    """Returns whether a post was queued. A raised level holds for cells that have no noise yet."""
    home, community, cells = place.node.home, place.party.state.community, cells_of(place.profile)
    with home.database.transaction():
        last = home.recall(f"{NAME} publication", Publication)
        if not last or (last.community, last.cells) != (community, cells.tobytes()):
            blob = _noisy(place, noise.raised(level), cells)
            number = last.number + (blob != last.blob) if last else 1
            last = Publication(community, cells.tobytes(), blob, number)
            home.remember(f"{NAME} publication", last)
        posted = place.board.posts.get(place.party.key)
        # The level tells readers how far to trust the blob, so it changes only when the blob does.
        level = posted.level if posted and posted.blob == cid_of(last.blob) else level
        return place.post(Post(place.bucket, cid_of(last.blob), len(last.blob), level), [last.blob])


def collect(place: Place) -> list[tuple[Post, Cells]]:
    wrapper, profiles = Wrapper(place.node, place.party, NAME), []
    for mate, post in place.mates().items():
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
    ratings = len(last.cells) - last.cells.count(UNRATED)
    return [f"Your whole profile with noise, in {last.number} versions; the last covers {ratings} ratings."]


def _noisy(place: Place, noise: Perturbation, cells: Cells) -> bytes:
    home, true = place.node.home, cells[0].tolist()
    remembered = home.recall(f"{NAME} noise", Remembered) or {}
    known = [remembered.setdefault(name, {}) for name in item_names(place, np.arange(len(true)))]
    new = np.flatnonzero([cell not in noisy for cell, noisy in zip(true, known, strict=True)])
    for item, cell in zip(new.tolist(), first_noise(place, noise, cells, new).tolist(), strict=True):
        known[item][true[item]] = cell
    home.remember(f"{NAME} noise", remembered)
    return on_scale([noisy[cell] for cell, noisy in zip(true, known, strict=True)], noise.scale).tobytes()
