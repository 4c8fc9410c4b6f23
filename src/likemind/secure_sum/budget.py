"""What each item has cost in privacy, for a home's whole life. Charges are only ever added.

A charge counts against the coordinate that it filled and against every work that was matched there. So it
follows a rating that is edited, deleted, matched to another item, or taken to another community.
"""

import math
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence

import msgspec
import numpy as np
from msgspec import Struct

from likemind.database import Database
from likemind.device.device import Device
from likemind.maths.profiles import Floats, Ints
from likemind.protocol.accounting import epsilon_of

EVERY_ACCOUNT = "*"

Works = Mapping[int, Sequence[int]]


class ItemCost(Struct, frozen=True, array_like=True):
    """`label` finds the item again in a community that lists it under another id."""

    position: int | None
    works: Sequence[int]
    rho: float
    label: str = ""


class Charge(Struct, frozen=True):
    """One contribution. Where the unit is the member, it costs `rho` whatever was rated."""

    community: bytes
    number: int
    time: float
    size: int
    rho: float
    items: list[ItemCost]


class Budget:
    """`account` is the method whose sums are paid for. `works` are the library's, by catalogue position."""

    def __init__(self, database: Database, account: str) -> None:
        self._database, self._account = database, account

    def has_paid(self, round: bytes) -> bool:
        return bool(self._database.value("SELECT 1 FROM charges WHERE round = ?", round))

    def pay(self, round: bytes, charge: Charge) -> None:
        row = round, self._account, msgspec.msgpack.encode(charge)
        self._database.run("INSERT INTO charges VALUES (?, ?, ?)", *row)

    def charges(self) -> list[Charge]:
        query = "SELECT charge FROM charges WHERE account IN (?, ?) ORDER BY rowid"
        rows = self._database.rows(query, self._account, EVERY_ACCOUNT)
        return [msgspec.msgpack.decode(stored, type=Charge) for (stored,) in rows]

    def spent_on(self, positions: Ints, community: bytes, works: Works, labels: Sequence[str] = ()) -> Floats:
        position_of = {work: position for position, matched in works.items() for work in matched}
        labelled = defaultdict(list)
        for position, label in zip(positions.tolist(), labels, strict=False):
            labelled[label.casefold()].append(position)
        spent: dict[int | None, float] = defaultdict(float)
        on_all = 0.0
        for charge in self.charges():
            on_all += charge.rho
            for item in charge.items:
                same = [item.position] if charge.community == community else labelled[item.label.casefold()]
                for position in {*same, *map(position_of.get, item.works)}:
                    spent[position] += item.rho
        return np.array([on_all + spent[position] for position in positions.tolist()], float)

    def spent_by_work(self) -> dict[int, float]:
        spent: dict[int, float] = defaultdict(float)
        for charge in self.charges():
            for item in charge.items:
                for work in item.works:
                    spent[work] += item.rho
        return spent

    def most_spent(self, community: bytes, works: Works) -> float:
        """What the dearest item has cost."""
        on_all = sum(charge.rho for charge in self.charges())
        placed = self.spent_on(np.array(list(works), int), community, works)
        return max(on_all + max(self.spent_by_work().values(), default=0.0), float(placed.max(initial=0.0)))


RESTORED = "restored"
NAME_BYTES = 16


def epsilon_spent(device: Device, account: str) -> float:
    """What the dearest item has cost in one method's sums."""
    privacy, works = device.home.privacy, device.library.works_by_position()
    spent = Budget(device.home.database, account).most_spent(_community(device), works)
    return privacy.epsilon if math.isinf(spent) else epsilon_of(spent, privacy.delta)


def sums_disclosed(device: Device, account: str) -> list[str]:
    if not (sent := sum(bool(charge.size) for charge in Budget(device.home.database, account).charges())):
        return []
    spent, budget = epsilon_spent(device, account), device.home.privacy.epsilon
    return [f"Masked contributions: {sent}, at ε = {spent:.2f} of their own {budget:g}."]


def mark_restored(device: Device) -> None:
    """The original may have gone on to disclose all that it could: spend the rest, and end opt-in methods."""
    membership = device.home.membership
    _exhaust(device, [work.work for work in device.library.dump()])
    if membership and membership.terms.privacy.unit == "member":
        _charge(device, math.inf, [])
    if membership:
        # The member may have withdrawn their consent since.
        device.home.change(sharing={})
    device.home.remember(RESTORED, device.clock())


def restored_at(device: Device) -> float | None:
    time: float | None = device.home.recall(RESTORED, float)
    return time


def exhaust_backdated(device: Device) -> None:
    """The original may also have spent a rating that is missing from the backup, and is imported again."""
    if (time := restored_at(device)) is None:
        return
    spent = Budget(device.home.database, EVERY_ACCOUNT).spent_by_work()
    older = [
        work.work for work in device.library.dump() if work.rated_at is not None and work.rated_at < time
    ]
    if fresh := [work for work in older if work not in spent]:
        _exhaust(device, fresh)


def spent_by_the_original(device: Device) -> set[int]:
    """The positions about which a restored home may disclose nothing new. Empty in any other home."""
    if restored_at(device) is None:
        return set()
    exhaust_backdated(device)
    works = device.library.works_by_position()
    positions = np.array(list(works), int)
    labels = [item.label for item in device.catalogue.get(works)]
    spent = Budget(device.home.database, EVERY_ACCOUNT).spent_on(positions, _community(device), works, labels)
    return set(positions[np.isinf(spent)].tolist())


def _exhaust(device: Device, works: list[int]) -> None:
    """Leave nothing to spend to these works, nor to their items should a work be matched elsewhere."""
    placed = device.library.works_by_position()
    labels = (item.label for item in device.catalogue.get(placed))
    places = {work: (at, label) for at, label in zip(placed, labels, strict=True) for work in placed[at]}
    costs = []
    for work in works:
        position, label = places.get(work, (None, ""))
        costs.append(ItemCost(position, (work,), math.inf, label))
    _charge(device, 0.0, costs)


def _charge(device: Device, rho: float, items: list[ItemCost]) -> None:
    charge = Charge(_community(device), 0, device.clock(), 0, rho, items)
    Budget(device.home.database, EVERY_ACCOUNT).pay(os.urandom(NAME_BYTES), charge)


def _community(device: Device) -> bytes:
    membership = device.home.membership
    return membership.community if membership else b""
