"""Hash functions: which ones the host issues, and which buckets they put members in."""

from collections.abc import Mapping

import numpy as np

from likemind.maths.lsh import SEEDS, bucket_numbers, hyperplanes, sides
from likemind.maths.profiles import Floats, Ints, Profiles
from likemind.methods.neighbours.entries import HashFunction
from likemind.methods.neighbours.settings import NeighboursSettings
from likemind.methods.spaces import Space

NO_BUCKET = -1
_SHARE_REPLACED_AT_A_TIME = 0.25
_CATALOGUE_GROWTH_WORTH_A_REFRESH = 1.05


def due_functions(
    current: Mapping[int, HashFunction],
    issued: int,
    settings: NeighboursSettings,
    members: int,
    space: Space,
    basis: str | None,
    random: np.random.Generator,
    regardless: bool = False,
) -> list[HashFunction]:
    """A function for each table that has none, and successors to the oldest few that are out of date.

    Nodes that have refreshed and nodes that have not thus keep most tables in common. With `regardless`,
    every function counts as out of date.
    """
    bits, super_bit = settings.bits_among(members), settings.family == "super-bit"
    outdated = sorted(
        (function.id, table)
        for table, function in current.items()
        if table < settings.tables
        and (
            regardless
            or (function.basis, function.bits, function.super_bit) != (basis, bits, super_bit)
            or space.dimension >= function.dimension * _CATALOGUE_GROWTH_WORTH_A_REFRESH
        )
    )
    tables = [table for table in range(settings.tables) if table not in current]
    tables += [table for _, table in outdated[: max(1, int(settings.tables * _SHARE_REPLACED_AT_A_TIME))]]
    return [
        HashFunction(id, table, int(random.integers(SEEDS)), space.dimension, bits, super_bit, basis)
        for id, table in enumerate(tables, issued + 1)
    ]


def planes_of(function: HashFunction) -> Floats:
    return hyperplanes(function.seed, function.dimension, function.bits, super_bit=function.super_bit)


def buckets_of(profiles: Profiles, function: HashFunction, space: Space) -> Ints:
    """Each member's bucket. Those whom the space cannot place get `NO_BUCKET`, lest all share one."""
    projections = space.project(profiles, planes_of(function))
    return np.where(projections.any(axis=1), bucket_numbers(sides(projections)), NO_BUCKET)
