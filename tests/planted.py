"""Made-up ratings with planted taste groups, whose right answer is known. For tests and benchmarks."""

from dataclasses import dataclass

import numpy as np

from likemind.maths.profiles import Ints, Profiles


@dataclass(frozen=True, eq=False)
class Planted:
    """Members mostly rate their own group's items, and like them more than the rest."""

    profiles: Profiles
    member_groups: Ints
    item_groups: Ints


def planted(
    members: int = 300,
    items: int = 120,
    groups: int = 4,
    ratings_each: int = 20,
    loyalty: float = 0.75,
    seed: int = 0,
) -> Planted:
    """Whole stars from 1 to 5, about `ratings_each` a member. Earlier items are more popular.

    `loyalty` is the share of draws made inside the member's group. Work grows with the ratings alone.
    """
    random = np.random.default_rng(seed)
    member_groups, item_groups = random.integers(groups, size=members), np.arange(items) % groups
    # A third more draws than ratings makes up for items that a member draws twice.
    draws = np.maximum(2, random.lognormal(np.log(ratings_each * 4 / 3) - 0.125, 0.5, members)).astype(int)
    owners = np.repeat(np.arange(members), draws)
    loyal = random.random(len(owners)) < loyalty
    drawn_groups = np.where(loyal, member_groups[owners], random.integers(groups, size=len(owners)))
    group_sizes = np.bincount(item_groups, minlength=groups)
    places = (group_sizes[drawn_groups] * random.random(len(owners)) ** 2).astype(np.int64)
    pairs = np.sort(owners * items + places * groups + drawn_groups)
    owners, rated = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], items)
    stars = (
        np.where(item_groups[rated] == member_groups[owners], 4.2, 2.3)
        + random.normal(0, 0.3, items)[rated]
        + random.normal(0, 0.2, members)[owners]
        + random.normal(0, 0.5, len(rated))
    )
    profiles = Profiles.from_ratings(owners, rated, np.clip(np.rint(stars), 1, 5), members, items)
    return Planted(profiles, member_groups, item_groups)
