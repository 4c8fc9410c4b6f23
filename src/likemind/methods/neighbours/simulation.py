"""`neighbours` with every member online, and lookups made in arrays instead of the overlay."""

from functools import cached_property

import msgspec
import numpy as np
from numpy.typing import NDArray

from likemind.maths.lsh import sides
from likemind.maths.profiles import Floats, Ints, Profiles, likes_of
from likemind.methods.model.simulation import private_model
from likemind.methods.neighbours.functions import NO_BUCKET, buckets_of, due_functions, planes_of
from likemind.methods.neighbours.records import Card, encode, pack_items
from likemind.methods.neighbours.settings import MOST_BITS_READ_WHOLE, PAPER, NeighboursSettings
from likemind.methods.neighbours.tips import (
    UNDISCLOSED,
    NearestAliases,
    attractiveness,
    deal_tips,
    tips_by_alias,
)
from likemind.methods.simulation import Hashing, Published, Records, Simulation, Trial, blocks
from likemind.methods.spaces import CentredRatings, Space, TasteSpace

_RECORD_BYTES = 32 + 8 + 64 + len(encode(Card(b"")))  # the alias, the expiry, the signature, an empty card


class NeighboursSimulation(Simulation):
    settings: NeighboursSettings

    def __init__(
        self, trial: Trial, settings: NeighboursSettings, space: Space, shuffled: bool = False
    ) -> None:
        self._trial, self._space, train = trial, space, trial.train
        self.settings = msgspec.structs.replace(settings, bits=settings.bits_among(train.members))
        self.functions = due_functions({}, 0, settings, train.members, space, None, trial.random("functions"))
        self._buckets = np.array([buckets_of(train, function, space) for function in self.functions])
        if shuffled:
            self._buckets = trial.random("random buckets").permuted(self._buckets, axis=1)
        self._by_bucket = np.argsort(self._buckets, axis=1, kind="stable")
        in_order = np.take_along_axis(self._buckets, self._by_bucket, axis=1)
        tables = list(zip(in_order, self._buckets, strict=True))
        self._first = np.array([np.searchsorted(ordered, own) for ordered, own in tables])
        ends = np.array([np.searchsorted(ordered, own, "right") for ordered, own in tables])
        self._sizes = np.where(self._buckets == NO_BUCKET, 0, ends - self._first)

        likes = likes_of(train)
        undisclosed, allowance = (
            np.full(len(likes.items), UNDISCLOSED),
            np.full(train.members, settings.lifetime_likes),
        )
        self.tips = tips_by_alias(
            likes, deal_tips(likes, undisclosed, allowance, settings, trial.random("tips")), settings
        )
        sizes = _RECORD_BYTES + len(pack_items([0])) * np.diff(self.tips.starts)
        records = sizes.reshape(train.members, -1).T
        self.bytes_sent = float(np.sum(records * (self._sizes > 0)) / train.members)
        placed, readers = self._sizes > 0, self._sizes
        if settings.bits_among(train.members) <= MOST_BITS_READ_WHOLE:
            readers = placed * placed.sum(axis=1, keepdims=True)
        self.bytes_received = float(np.sum(records * readers) / train.members)

    def scores(self, members: Ints) -> Floats:
        scores = np.concatenate(
            [
                attractiveness(self._neighbours(block, self.settings), self.tips, len(block))
                for block in blocks(members, self._tips_met)
            ]
        )
        scores[scores == 0] = -np.inf
        return scores

    def figures(self) -> dict[str, float]:
        everyone, kept = np.arange(self._trial.train.members), self.settings.neighbours
        met = np.concatenate(
            [
                np.bincount(self._neighbours(block, NeighboursSettings()).readers, minlength=len(block))
                for block in blocks(everyone, self._records_met)
            ]
        )
        return {
            "neighbours": float(np.minimum(met, kept or met).mean()),
            "aliases met": float(met.mean()),
            "likes told": len(self.tips.items) / len(everyone),
        }

    def controls(self) -> dict[str, Simulation]:
        return {
            "random buckets": NeighboursSimulation(self._trial, self.settings, self._space, shuffled=True)
        }

    def published(self) -> Published:
        linked = self.functions if self.settings.aliases == "one" else self.functions[:1]
        planes = np.concatenate([planes_of(function) for function in linked])

        def bits(profiles: Profiles) -> NDArray[np.bool_]:
            return sides(self._space.project(profiles, planes))

        return Published(
            records=Records(self.tips, np.arange(self.tips.members) // self.settings.alias_count),
            hashing=Hashing(bits, self._space.directions(planes, self.tips.catalogue_size)),
        )

    @cached_property
    def _records_met(self) -> int:
        return int(self._sizes.sum(axis=0).mean())

    @cached_property
    def _tips_met(self) -> int:
        return self._records_met * (1 + len(self.tips.items) // self.tips.members)

    def _neighbours(self, members: Ints, weighing: NeighboursSettings) -> NearestAliases:
        readers, aliases = [], []
        for table, by_bucket in enumerate(self._by_bucket):
            sizes = self._sizes[table, members]
            reader = np.repeat(np.arange(len(members)), sizes)
            offsets = self._first[table, members] - (np.cumsum(sizes) - sizes)
            mates = by_bucket[offsets[reader] + np.arange(len(reader))]
            others = mates != members[reader]
            readers.append(reader[others])
            aliases.append(mates[others] * self.settings.alias_count + self.settings.alias_of(table))
        own = self._trial.train.rows(members)
        return NearestAliases.among(
            np.concatenate(readers), np.concatenate(aliases), own, self.tips, weighing
        )


def simulate(trial: Trial) -> Simulation:
    settings, size = trial.settings("neighbours", NeighboursSettings(), PAPER), trial.train.catalogue_size
    if settings.space == "ratings":
        return NeighboursSimulation(trial, settings, CentredRatings(size))
    # Live nodes wait for a taste space. One that places nobody has the same effect.
    space = TasteSpace.of(private_model(trial)) or TasteSpace(np.zeros((size, 1), np.float32))
    return NeighboursSimulation(trial, settings, space)
