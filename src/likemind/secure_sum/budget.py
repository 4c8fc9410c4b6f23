"""What each item has cost in privacy, for a home's whole life.

A charge is reserved before its contribution is sent. It is spent if the round's sum holds the contribution,
and released only if the ledger proves that no sum does or ever can. Until then it counts as if spent.

A charge counts against works, so it follows a rating that is edited, deleted, matched to another item, or
taken to another community. A place is not enough, since the organiser could make two ratings share one.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from likemind.database import Database
from likemind.device.library import Payer
from likemind.maths.profiles import Floats, Ints
from likemind.protocol.state import Round

EVERY_ACCOUNT = "*"

Standing = Literal["reserved", "spent", "vouched", "released"]
"""`vouched` is released on the word of just two trustees, so it still counts against two who collude."""
HELD: tuple[Standing, ...] = "reserved", "spent"


class ItemCost(Struct, frozen=True, array_like=True):
    """`label` is the item's, if the member chose it, so that choosing it again meets this cost again."""

    position: int | None
    works: Sequence[int]
    rho: float
    label: str = ""


class LaterCost(Struct, frozen=True, array_like=True):
    """For each work from number `first` on, if its position is at least `start` and under `end`."""

    first: int
    start: int
    end: int
    rho: float


class Charge(Struct, frozen=True):
    """For one round, in which `versions` were sent. With the member as the unit, it costs `rho` alone."""

    community: bytes
    number: int
    time: float
    size: int
    rho: float
    items: list[ItemCost]
    versions: int = 1
    later: tuple[LaterCost, ...] = ()
    format: int = 1
    """That of the round's layout."""


class Version(NamedTuple):
    """One of a member's contributions to a round. `blob` is None where a row stands for any of several."""

    member: bytes | None
    blob: str | None
    time: float


class Budget:
    """`account` is the method whose sums are paid for.

    What is spent is added up over the `counted` charges, `apart_from` those of one round.
    """

    def __init__(
        self, database: Database, account: str, counted: Sequence[Standing] = HELD, apart_from: bytes = b""
    ) -> None:
        self._database, self._account, self._counted, self._apart_from = (
            database,
            account,
            counted,
            apart_from,
        )

    def versions(self, round: bytes) -> list[Version]:
        """Oldest first. This reads nothing that depends on ratings."""
        query = "SELECT member, blob, time FROM charges WHERE round = ? ORDER BY rowid"
        return [Version(*row) for row in self._database.rows(query, round)]

    def pay(self, round: bytes, charge: Charge) -> None:
        self._store(round, "spent", Version(None, None, charge.time), charge)

    def reserve(self, round: Round, member: bytes, blob: str, charge: Charge) -> None:
        """Versions that the ledger has replaced share one row, so a long round takes no more room."""
        current = round.contributions[member].blob if member in round.contributions else ""
        if superseded := self._take(round.id, "blob IS NOT ?", current):
            self._store(round.id, "reserved", Version(member, None, 0), _dearest(superseded))
        self._store(round.id, "reserved", Version(member, blob, charge.time), charge)

    def settle(self, rounds: Mapping[bytes, Round]) -> None:
        """Spend or release what was reserved for rounds that have ended."""
        query = "SELECT DISTINCT round, standing FROM charges WHERE account = ? AND standing IN (?, ?)"
        for id, standing in self._database.rows(query, self._account, "reserved", "vouched"):
            if (round := rounds.get(id)) and self._standing(round) != standing:
                with self._database.transaction():
                    self._settle(round)

    def history(
        self,
    ) -> list[tuple[Standing, Charge]]:
        """One charge for each round. The host can have any one version summed, so the dearest counts."""
        query = (
            "SELECT round, standing, charge FROM charges WHERE account IN (?, ?) AND round != ? "
            "ORDER BY rowid"
        )
        versions = defaultdict(list)
        for round, standing, stored in self._database.rows(
            query, self._account, EVERY_ACCOUNT, self._apart_from
        ):
            versions[round, standing].append(msgspec.msgpack.decode(stored, type=Charge))
        merged = [(standing, _dearest(charges)) for (_, standing), charges in versions.items()]
        return sorted(merged, key=lambda each: (each[1].time, each[1].number))

    def charges(self) -> list[Charge]:
        return [charge for standing, charge in self.history() if standing in self._counted]

    def is_settled(self, round: bytes) -> bool:
        return bool(
            self._database.value("SELECT 1 FROM charges WHERE round = ? AND standing != 'reserved'", round)
        )

    def spent_on(self, payers: Sequence[Payer], community: bytes) -> Floats:
        by_work = {work: at for at, payer in enumerate(payers) for work in payer.works}
        by_label = defaultdict(list)
        for at, payer in enumerate(payers):
            by_label[payer.label.casefold()].append(at)
        by_label[""] = []
        positions, firsts = np.array([(p.position, min(p.works)) for p in payers], int).reshape(-1, 2).T
        spent = np.zeros(len(payers))
        for charge in self.charges():
            spent += charge.rho
            is_elsewhere = charge.community != community
            for item in charge.items:
                named = by_label.get(item.label.casefold(), ())
                same = {at for at in named if is_elsewhere or payers[at].position == item.position}
                for at in same.union(by_work[work] for work in item.works if work in by_work):
                    spent[at] += item.rho
            spent += _later_cost(charge, positions, firsts, community)
        return spent

    def later_costs(self, round: Round, first: int, listed: int, community: bytes) -> tuple[LaterCost, ...]:
        """A round's full price for the first `listed` items. One that was listed later had more left."""
        starts, spent = self._later_spending(community)
        edges = [*starts[starts < listed].tolist(), listed]
        return tuple(
            LaterCost(first, start, end, full_price(round, float(before)))
            for (start, end), before in zip(pairwise(edges), spent, strict=False)
        )

    def _later_spending(self, community: bytes) -> tuple[Ints, Floats]:
        """The positions at which the cost of a work that is yet to be rated changes, and that cost."""
        charges = self.charges()
        starts = np.unique([0, *(cost.end for charge in charges for cost in charge.later)])
        costs = (_later_cost(charge, starts, np.inf, community) for charge in charges)
        return starts, sum(costs, np.zeros(len(starts)))

    def spent_by_work(self) -> dict[int, float]:
        spent: dict[int, float] = defaultdict(float)
        for charge in self.charges():
            for item in charge.items:
                for work in item.works:
                    spent[work] += item.rho
        return spent

    def most_spent(self, payers: Sequence[Payer], community: bytes) -> float:
        """What the dearest item has cost."""
        charges = self.charges()
        dearest = max([float(self._later_spending(community)[1].max()), *self.spent_by_work().values()])
        placed = float(self.spent_on(payers, community).max(initial=0))
        return max(placed, dearest + sum(each.rho for each in charges))

    def _standing(self, round: Round) -> Standing:
        if round.phase == "released":
            # Every trustee has used their one share on this batch.
            member = self.versions(round.id)[-1].member
            return "spent" if member is None or member in round.summed else "released"
        if not round.is_void:
            return "reserved"
        return "vouched" if round.vouchers == 2 < len(round.trustees) else "released"

    def _settle(self, round: Round) -> None:
        standing, latest = self._standing(round), self.versions(round.id)[-1]
        summed = self._take(round.id, "blob = ?", round.summed.get(latest.member or b""))
        sent = [*self._take(round.id, "?", True), *summed]
        charge = replace(_dearest(summed or sent), versions=sum(each.versions for each in sent))
        self._store(round.id, standing, latest, charge)

    def _take(self, round: bytes, condition: str, value: object) -> list[Charge]:
        query = f"DELETE FROM charges WHERE round = ? AND {condition} RETURNING charge"
        return [
            msgspec.msgpack.decode(row[0], type=Charge) for row in self._database.rows(query, round, value)
        ]

    def _store(self, round: bytes, standing: Standing, version: Version, charge: Charge) -> None:
        row = round, self._account, standing, *version, msgspec.msgpack.encode(charge)
        self._database.run("INSERT INTO charges VALUES (?, ?, ?, ?, ?, ?, ?)", *row)


def full_price(round: Round, spent: float) -> float:
    """The most that a round can take from a budget of which this much is gone."""
    rho = round.layout.rho(round.privacy)
    return rho * float(round.layout.allowance(spent / rho))


def _later_cost(charge: Charge, positions: Ints, works: Ints | float, community: bytes) -> Floats:
    """In another community positions mean nothing, so the dearest counts."""
    costs = np.zeros(len(positions))
    for cost in charge.later:
        is_inside = (charge.community != community) | ((cost.start <= positions) & (positions < cost.end))
        costs = np.maximum(costs, cost.rho * (is_inside & (works >= cost.first)))
    return costs


def _dearest(versions: Sequence[Charge]) -> Charge:
    """A charge in which each work costs the most that it does in any of one round's versions."""
    if len(versions) == 1:
        return versions[0]
    costs = sorted((item for version in versions for item in version.items), key=lambda item: item.rho)
    dearest = {work: item for item in costs for work in item.works}
    shares = ((item, [work for work in item.works if dearest[work] is item]) for item in costs)
    return replace(
        max(versions, key=lambda version: version.time),
        size=max(version.size for version in versions),
        rho=max(version.rho for version in versions),
        items=[replace(item, works=works) for item, works in shares if works],
        versions=sum(version.versions for version in versions),
        later=next((version.later for version in versions if version.later), ()),
    )
