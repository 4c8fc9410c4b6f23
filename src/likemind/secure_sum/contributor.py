"""Turns the member's ratings into one masked contribution, and pays for it."""

from collections.abc import Callable

import numpy as np

from likemind.device.device import Device
from likemind.device.session import LedgerSession
from likemind.maths.profiles import Floats, Profiles
from likemind.protocol.state import Round
from likemind.secure_sum.budget import Budget, Charge, ItemCost, exhaust_backdated
from likemind.secure_sum.encoding import Contribution
from likemind.secure_sum.masking import masked_contribution


def contribute_to(
    device: Device,
    session: LedgerSession,
    round: Round,
    method: str,
    encode: Callable[[Profiles, Floats], Contribution],
) -> None:
    """Once for each round, from `method`'s own budget. The caller has checked the round's terms.

    The charge and the entry are stored together, before anything is sent.
    """
    budget, community = Budget(session.database, method), session.state.community
    if not takes_contribution(round, session.key) or budget.has_paid(round.id):
        return
    library = device.library
    with session.database.transaction():
        if device.home.joined.leaving:  # since this sync began
            return
        exhaust_backdated(device)
        profile, works = library.profile(), library.works_by_position()
        if round.privacy.unit == "member":
            made = encode(profile, np.array([budget.most_spent(community, works)]))
            rho, items = float(made.costs[0]), []
        else:
            positions = profile.items.tolist()
            labels = [item.label for item in device.catalogue.get(positions)]
            made = encode(profile, budget.spent_on(profile.items, community, works, labels))
            priced = zip(positions, made.costs.tolist(), labels, strict=True)
            rho, items = 0.0, [ItemCost(at, works[at], cost, label) for at, cost, label in priced if cost]
        action, blob = masked_contribution(session.crypto, round, session.key, made.vector)
        budget.pay(round.id, Charge(community, round.number, session.clock(), len(blob), rho, items))
        session.queue(action, [blob], method)
    session.notes.append(f"Contributed to round {round.number}: {len(blob):,} masked bytes.")


def takes_contribution(round: Round, member: bytes) -> bool:
    has_room = len(round.contributions) < round.layout.largest_batch
    return (
        round.phase == "open"
        and has_room
        and member not in round.contributions
        and member not in round.left_out
    )
