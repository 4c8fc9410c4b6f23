"""What each item has cost in privacy, for a home's whole life.

A charge is reserved before its contribution is sent. It is spent if the round's sum holds the contribution,
and released only if the ledger proves that no sum does or ever can. Until then it counts as if spent.

A charge counts against the coordinate that it filled and against every work that was matched there. So it
follows a rating that is edited, deleted, matched to another item, or taken to another community.
"""

import math
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from likemind.database import Database
from likemind.device.device import Device
from likemind.maths.profiles import Floats, Ints
from likemind.protocol.accounting import epsilon_of
from likemind.protocol.state import Round

EVERY_ACCOUNT = "*"

Works = Mapping[int, Sequence[int]]

Standing = Literal["reserved", "spent", "vouched", "released"]
"""`vouched` is released on the word of just two trustees, so it still counts against two who collude."""
HELD: tuple[Standing, ...] = "reserved", "spent"


class ItemCost(Struct, frozen=True, array_like=True):
    """`label` finds the item again in a community that lists it under another id."""

    position: int | None
    works: Sequence[int]
    rho: float
    label: str = ""


class Charge(Struct, frozen=True):
    """For one round, in which `versions` were sent. With the member as the unit, it costs `rho` alone."""

    community: bytes
    number: int
    time: float
    size: int
    rho: float
    items: list[ItemCost]
    versions: int = 1


class Version(NamedTuple):
    """One of a member's contributions to a round. `blob` is None where a row stands for any of several."""

    member: bytes | None
    blob: str | None
    time: float


class Budget:
    """`account` is the method whose sums are paid for. `works` are the library's, by catalogue position.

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


def _dearest(versions: Sequence[Charge]) -> Charge:
    """A charge in which each work costs the most that it does in any of one round's versions."""
    if len(versions) == 1:
        return versions[0]
    costs = sorted((item for version in versions for item in version.items), key=lambda item: item.rho)
    dearest = {work: item for item in costs for work in item.works}
    shares = ((item, [work for work in item.works if dearest[work] is item]) for item in costs)
    return replace(
        max(versions, key=lambda version: version.time),
        rho=max(version.rho for version in versions),
        items=[replace(item, works=works) for item, works in shares if works],
        versions=sum(version.versions for version in versions),
    )


RESTORED = "restored"
NAME_BYTES = 16


def settled_budget(device: Device, account: str, counted: Sequence[Standing] = HELD) -> Budget:
    """Settling takes longer with more ratings, so a sync leaves it to those who need the result."""
    budget = Budget(device.home.database, account, counted)
    if (public := device.public) and public.replica.height:
        budget.settle(public.replica.state.rounds)
    return budget


def epsilon_spent(device: Device, account: str) -> float:
    """What the dearest item has cost in one method's sums."""
    return _epsilon(device, settled_budget(device, account), 1)


def epsilon_against_two_seats(device: Device, account: str) -> float | None:
    """Two trustees know their own noise, and may have vouched falsely. None where they are all there are."""
    if (seats := public.charter.seats if (public := device.public) else 0) < 3:
        return None
    return _epsilon(device, settled_budget(device, account, (*HELD, "vouched")), (seats - 1) / (seats - 2))


def _epsilon(device: Device, budget: Budget, factor: float) -> float:
    privacy, spent = (
        device.home.privacy,
        budget.most_spent(_community(device), device.library.works_by_position()),
    )
    if math.isinf(spent):
        return privacy.epsilon if factor == 1 else epsilon_of(factor * privacy.rho, privacy.delta)
    return epsilon_of(factor * spent, privacy.delta)


def sums_disclosed(device: Device, account: str) -> list[str]:
    history = Budget(device.home.database, account).history()
    if not (sent := sum(charge.versions for _, charge in history if charge.size)):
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
