"""What lookups and live answers brought in: the first paper's Neighbours list, which `recommend` reads."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from likemind.database import Database
from likemind.maths.profiles import Floats, Profiles
from likemind.methods.neighbours import schemas
from likemind.methods.neighbours.records import Card, decode, encode, pack_items, unpack_items
from likemind.methods.neighbours.settings import NeighboursSettings
from likemind.methods.neighbours.tips import NearestAliases, attractiveness


class Met(NamedTuple):
    """An alias, the number of tables in which it shares this member's bucket, and what it recommends."""

    alias: bytes
    agreements: int
    items: list[int]
    endpoint: bytes


class NeighbourCache:
    def __init__(self, database: Database, community: bytes) -> None:
        self._database, self._community = database, community
        database.ensure(schemas.CACHE)

    def keep_bucket(
        self, table: int, bucket: int, payloads: Iterable[tuple[bytes, bytes]], settings: NeighboursSettings
    ) -> None:
        """Cards that are malformed, of other buckets, or with more tips than allowed, are left out."""
        cards = {
            alias: card
            for alias, payload in payloads
            if (card := decode(payload, Card))
            and card.bucket == bucket
            and len(unpack_items(card.tips)) <= settings.tips
        }
        self._database.run(
            "REPLACE INTO neighbours_buckets VALUES (?, ?, ?)", self._community, table, encode(cards)
        )

    def keep_answer(self, alias: bytes, items: Iterable[int], settings: NeighboursSettings) -> list[int]:
        """Returns those of `items` that fit in what an honest alias could ever name."""
        items = list(items)
        with self._database.transaction():
            earlier = self._answers().get(alias, b"")
            kept = list(dict.fromkeys([*unpack_items(earlier), *items]))[: settings.tips + settings.answers]
            row = self._community, alias, pack_items(kept)
            self._database.run("REPLACE INTO neighbours_answers VALUES (?, ?, ?)", *row)
        return [item for item in items if item in kept]

    def forget_strangers(self, settings: NeighboursSettings) -> None:
        """Answers count only while their alias is a neighbour."""
        present = {alias for cards in self._buckets(settings) for alias in cards}
        self._database.run_many(
            "DELETE FROM neighbours_answers WHERE community = ? AND alias = ?",
            [(self._community, alias) for alias in self._answers().keys() - present],
        )

    def clear(self) -> None:
        for table in ("neighbours_buckets", "neighbours_answers"):
            self._database.run(f"DELETE FROM {table} WHERE community = ?", self._community)

    def neighbours(self, profile: Profiles, settings: NeighboursSettings) -> list[Met]:
        """The nearest first."""
        cards, nearest, tips = self._weighed(profile, settings)
        return [
            Met(
                cards[at][0],
                agreements,
                tips.items[tips.starts[at] : tips.starts[at + 1]].tolist(),
                cards[at][1].endpoint,
            )
            for at, agreements in zip(nearest.aliases.tolist(), nearest.agreements.tolist(), strict=True)
        ]

    def scores(self, profile: Profiles, settings: NeighboursSettings) -> Floats | None:
        """Each item's attractiveness, or None if no alias has been found."""
        cards, nearest, tips = self._weighed(profile, settings)
        return attractiveness(nearest, tips, 1)[0] if cards else None

    def _weighed(
        self, profile: Profiles, settings: NeighboursSettings
    ) -> tuple[list[tuple[bytes, Card]], NearestAliases, Profiles]:
        buckets, answers, size = self._buckets(settings), self._answers(), profile.catalogue_size
        cards = sorted({alias: card for bucket in buckets for alias, card in bucket.items()}.items())
        named = [unpack_items(card.tips + answers.get(alias, b"")) for alias, card in cards]
        starts = np.cumsum([0, *map(len, named)])
        items = np.array([item for each in named for item in each], int)
        tips = Profiles(starts, items, np.ones(len(items)), size).where(items < size)
        numbers = {alias: number for number, (alias, _) in enumerate(cards)}
        met = np.array([numbers[alias] for bucket in buckets for alias in bucket], int)
        return cards, NearestAliases.among(np.zeros_like(met), met, profile, tips, settings), tips

    def _buckets(self, settings: NeighboursSettings) -> list[dict[bytes, Card]]:
        query = "SELECT cards FROM neighbours_buckets WHERE community = ? AND number < ? ORDER BY number"
        rows = self._database.rows(query, self._community, settings.tables)
        return [decode(cards, dict[bytes, Card]) for (cards,) in rows]

    def _answers(self) -> dict[bytes, bytes]:
        """The items that each alias has named, packed."""
        query = "SELECT alias, items FROM neighbours_answers WHERE community = ?"
        return dict(self._database.rows(query, self._community))
