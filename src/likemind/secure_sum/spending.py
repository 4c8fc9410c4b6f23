"""What a home has spent. For a restored one, that includes all that its original can have spent."""

import math
import os
from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from likemind.device.device import Device
from likemind.protocol.accounting import concentrated_epsilon, epsilon_of
from likemind.protocol.state import MAIN_TOPIC, Round
from likemind.secure_sum.budget import EVERY_ACCOUNT, HELD, Budget, Charge, ItemCost, Standing, full_price

RESTORED, ORIGIN = "restored", "origin"
NAME_BYTES = 16


class Origin(Struct, frozen=True):
    """A backup whose `community` can show what followed: its number of `works`, and its `ended` rounds."""

    community: bytes
    works: int
    ended: set[bytes]


def settled_budget(device: Device, account: str, counted: Sequence[Standing] = HELD) -> Budget:
    """Settling takes longer with more ratings, so a sync leaves it to those who need the result."""
    budget, origin = Budget(device.home.database, account, counted), _origin(device)
    if (public := device.public) and public.replica.height:
        rounds = public.replica.state.rounds
        if origin and origin.community == public.community:
            for round in rounds.values():
                if round.method == account and round.id not in origin.ended:
                    _presume(device, round, origin.works)
                    budget.settle({round.id: round})
        budget.settle(rounds)
    if (time := restored_at(device)) is not None and origin is None:
        # The original may have spent a rating that is missing from the backup, and is imported again.
        exhausted = Budget(device.home.database, EVERY_ACCOUNT).spent_by_work()
        _exhaust(device, [work for work in _known_to_the_original(device, 0, time) if work not in exhausted])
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
    privacy, spent = device.home.privacy, budget.most_spent(device.library.payers(), _community(device))
    if math.isinf(spent):
        return privacy.epsilon if factor == 1 else epsilon_of(factor * privacy.rho, privacy.delta)
    # Both bounds hold. A member is shown the one that their rounds' noise was sized by.
    is_exact = any(charge.format > 1 for charge in budget.charges())
    return (epsilon_of if is_exact else concentrated_epsilon)(factor * spent, privacy.delta)


def sums_disclosed(device: Device, account: str) -> list[str]:
    history = Budget(device.home.database, account).history()
    if not (sent := sum(charge.versions for _, charge in history if charge.size)):
        return []
    spent, budget = epsilon_spent(device, account), device.home.privacy.epsilon
    return [f"Masked contributions: {sent}, at ε = {spent:.2f} of their own {budget:g}."]


def mark_restored(device: Device) -> None:
    """Without a ledger to say what the original went on to spend, it must count as everything."""
    home, works = device.home, len(device.library.dump())
    if public := device.public:
        _settle_all(device)
        ended = {round.id for round in public.replica.state.rounds.values() if not round.is_live}
        home.remember(ORIGIN, Origin(public.community, works, ended))
        # The member may have withdrawn their consent since.
        home.change(sharing={})
    else:
        _give_up_on_the_ledger(device, works)
    home.remember(RESTORED, device.clock())


def close_accounts(device: Device) -> None:
    """Before a community's ledger is forgotten.

    A host could have hidden the original's rounds. Only a sum that holds this home's own contribution proves
    that the trustees followed the same history.
    """
    _settle_all(device)
    if (origin := _origin(device)) and origin.community == _community(device):
        charges = Budget(device.home.database, MAIN_TOPIC, ("spent",)).charges()
        if not any(charge.size and charge.time >= (restored_at(device) or 0) for charge in charges):
            _give_up_on_the_ledger(device, origin.works)


def restored_at(device: Device) -> float | None:
    time: float | None = device.home.recall(RESTORED, float)
    if time is not None and time > device.clock():  # by a clock that has been put right since
        device.home.remember(RESTORED, time := device.clock())
    return time


def has_less_than_its_original(device: Device, round: Round) -> bool:
    return _origin(device) is None and (restored_at(device) or -1) >= round.opened


def spent_by_the_original(device: Device) -> set[int]:
    """The positions about which a restored home may publish nothing new. Empty in any other home."""
    if (time := restored_at(device)) is None:
        return set()
    origin = _origin(device)
    known = {*_known_to_the_original(device, origin.works if origin else 0, time)}
    known.update(Budget(device.home.database, EVERY_ACCOUNT).spent_by_work())
    return {payer.position for payer in device.library.payers() if not known.isdisjoint(payer.works)}


def _presume(device: Device, round: Round, works: int) -> None:
    """A contribution that this home did not make may have held every item, at the round's full price."""
    key, budget = device.key, Budget(device.home.database, round.method, apart_from=round.id)
    known = {version.blob for version in budget.versions(round.id)}
    blob = round.contributions[key].blob if key in round.contributions else round.summed.get(key)
    if round.phase == "abandoned" and round.size and not (known or round.is_void):
        blob = ""  # the ledger no longer says who was in it
    if blob is None or blob in known or budget.is_settled(round.id):
        return
    charge = Charge(
        _community(device), round.number, round.opened, 0, 0.0, [], versions=0, format=round.layout.format
    )
    if round.privacy.unit == "member":
        charge = replace(
            charge, rho=full_price(round, budget.most_spent(device.library.payers(), charge.community))
        )
    else:
        spent, alike = budget.spent_by_work(), defaultdict(list)
        for work in range(works):
            alike[full_price(round, spent.get(work, 0))].append(work)
        # A title that is rated later may be one that the original had, if it was listed by then.
        listed = round.catalogue_size if round.phase == "released" else round.layout.items
        charge = replace(
            charge,
            items=[ItemCost(None, some, rho) for rho, some in alike.items()],
            later=budget.later_costs(round, works, listed, charge.community),
        )
    with device.home.database.transaction():
        budget.reserve(round, key, blob, charge)


def _known_to_the_original(device: Device, works: int, time: float) -> list[int]:
    dump = device.library.dump()
    return [work.work for work in dump if work.work < works or (work.rated_at or math.inf) < time]


def _settle_all(device: Device) -> None:
    rounds = (
        public.replica.state.rounds.values() if (public := device.public) and public.replica.height else ()
    )
    for account in {round.method for round in rounds}:
        settled_budget(device, account)


def _give_up_on_the_ledger(device: Device, works: int) -> None:
    device.home.remember(ORIGIN, None)
    _exhaust(
        device,
        list(range(works)),
        math.inf if device.home.membership and device.home.privacy.unit == "member" else 0,
    )


def _exhaust(device: Device, works: list[int], rho: float = 0) -> None:
    if works or rho:
        charge = Charge(_community(device), 0, device.clock(), 0, rho, [ItemCost(None, works, math.inf)])
        Budget(device.home.database, EVERY_ACCOUNT).pay(os.urandom(NAME_BYTES), charge)


def _origin(device: Device) -> Origin | None:
    origin: Origin | None = device.home.recall(ORIGIN, Origin)
    return origin


def _community(device: Device) -> bytes:
    membership = device.home.membership
    return membership.community if membership else b""
