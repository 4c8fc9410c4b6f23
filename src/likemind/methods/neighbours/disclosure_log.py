"""Every like that this home has given to an alias. Rows that were sent outlive unrating and leaving."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np

from likemind.database import Database
from likemind.device.device import Device
from likemind.maths.profiles import Profiles
from likemind.methods.neighbours import schemas
from likemind.methods.neighbours.settings import NeighboursSettings
from likemind.methods.neighbours.tips import RETIRED, UNDISCLOSED, deal_tips
from likemind.secure_sum.spending import spent_by_the_original


class DisclosureLog:
    def __init__(self, device: Device, community: bytes) -> None:
        self._device, self._database, self._community = device, device.home.database, community
        self._database.ensure(schemas.DISCLOSURE_LOG)

    def deal(
        self,
        likes: Profiles,
        eras: Mapping[int, int],
        settings: NeighboursSettings,
        random: np.random.Generator,
    ) -> dict[int, list[int]]:
        """Bring the tips up to date with `likes`, and return those of each alias in `eras`."""
        liked = likes.items.tolist()
        with self._database.transaction():
            self._retire(set(self._tips()) - set(liked))
            tips, disclosed = self._tips(), self._carriers()
            before = [tips.get(item, RETIRED if item in disclosed else UNDISCLOSED) for item in liked]
            query = "SELECT DISTINCT carrier, era FROM neighbours_told WHERE community = ? AND carrier >= 0"
            past = self._database.rows(query, self._community)
            renewed = {alias for alias, era in past if eras.get(alias, era) != era}
            allowance = np.array([settings.lifetime_likes - len(disclosed)])
            after = deal_tips(likes, np.array(before, int), allowance, settings, random, renewed).tolist()

            changes = [
                (item, old, new) for item, old, new in zip(liked, before, after, strict=True) if old != new
            ]
            # An alias that starts afresh must not repeat its predecessor's answers either.
            afresh = {old for _, old, new in changes if new == RETIRED}
            self._retire(item for item, alias in disclosed.items() if alias in afresh)
            self._add({item: new for item, _, new in changes if new >= 0}, eras, answered=False)
            self._database.run_many(
                "UPDATE neighbours_told SET era = ? WHERE community = ? AND carrier = ?",
                [(eras[alias], self._community, alias) for alias in renewed],
            )
        return {alias: [item for item, by in zip(liked, after, strict=True) if by == alias] for alias in eras}

    def reveal(
        self, alias: int, era: int, offered: Iterable[int], most: int, settings: NeighboursSettings
    ) -> list[int]:
        """Those of `offered` that an alias may answer with: its own, and new ones up to `most` ever."""
        with self._database.transaction():
            disclosed = self._carriers()
            answered = self._database.value(
                "SELECT count(*) FROM neighbours_told WHERE community = ? AND carrier = ? AND answered",
                self._community,
                alias,
            )
            room = max(0, min(most - answered, settings.lifetime_likes - len(disclosed)))
            offered = list(dict.fromkeys(offered))
            fresh = dict.fromkeys([item for item in offered if item not in disclosed][:room], alias)
            self._add(fresh, {alias: era}, answered=True)
            revealed = [item for item in offered if item in fresh or disclosed.get(item) == alias]
            self.mark_sent(revealed)
        return revealed

    def mark_sent(self, items: Iterable[int]) -> None:
        self._database.run_many(
            "UPDATE neighbours_told SET sent = 1 WHERE community = ? AND item = ? AND NOT sent",
            [(self._community, item) for item in items],
        )

    def _carriers(self) -> dict[int, int]:
        """A restored home assumes that its original went on to tell all that it knew."""
        query = "SELECT item, carrier FROM neighbours_told WHERE community = ?"
        presumed = dict.fromkeys(spent_by_the_original(self._device), RETIRED)
        return presumed | dict(self._database.rows(query, self._community))

    def _tips(self) -> dict[int, int]:
        query = (
            "SELECT item, carrier FROM neighbours_told WHERE community = ? AND carrier >= 0 AND NOT answered"
        )
        return dict(self._database.rows(query, self._community))

    def _add(self, carriers: Mapping[int, int], eras: Mapping[int, int], answered: bool) -> None:
        self._database.run_many(
            "INSERT INTO neighbours_told VALUES (?, ?, ?, ?, ?, ?, 0)",
            [
                (self._community, position, item.label, alias, eras.get(alias, 0), answered)
                for (position, alias), item in zip(
                    carriers.items(), self._device.catalogue.get(carriers), strict=True
                )
            ],
        )

    def _retire(self, items: Iterable[int]) -> None:
        """What was never sent is simply forgotten."""
        keys = [(self._community, item) for item in items]
        where = "WHERE community = ? AND item = ?"
        self._database.run_many(f"DELETE FROM neighbours_told {where} AND NOT sent", keys)
        self._database.run_many(f"UPDATE neighbours_told SET carrier = {RETIRED} {where}", keys)


def labels_sent(database: Database, answered: bool) -> Collection[str]:
    """In every community that this home has been in."""
    database.ensure(schemas.DISCLOSURE_LOG)
    query = "SELECT label FROM neighbours_told WHERE sent AND answered = ? ORDER BY label"
    return [label for (label,) in database.rows(query, answered)]
