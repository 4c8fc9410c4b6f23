"""What each item has cost in privacy, for a home's whole life. Charges are only ever added.

A charge counts against the coordinate that it filled and against every work that was matched there. So it
follows a rating that is edited, deleted, matched to another item, or taken to another community.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import msgspec
import numpy as np
from msgspec import Struct

from likemind.database import Database
from likemind.maths.profiles import Floats, Ints

SCHEMA = "CREATE TABLE IF NOT EXISTS charges (round BLOB PRIMARY KEY, account TEXT, charge BLOB)"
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
        database.ensure(SCHEMA)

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
