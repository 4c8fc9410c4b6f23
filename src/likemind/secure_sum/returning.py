"""A member who lost their home, had no backup and joins again, with a new key and the same ratings.

Nothing says which of the ledger's members they were. So each round that anyone could have paid into before
they came back is charged, at its full price, to every title that was listed by then.
"""

from likemind.device.device import Device
from likemind.protocol.state import State
from likemind.secure_sum.budget import Budget, Charge, LaterCost


def charge_earlier_rounds(device: Device, state: State) -> None:
    """Once the ledger shows the joining, so that a host cannot hold a round back until afterwards."""
    spent: dict[str, float] = {}
    # A title pays for every round from the first that listed it, so the shares are taken from the last back.
    for round in reversed(state.rounds.values()):
        budget = Budget(device.home.database, round.method)
        if len(round.keys) < len(round.trustees) or round.is_void or budget.versions(round.id):
            continue
        price = round.layout.fraction * max(0.0, round.privacy.rho - spent.get(round.method, 0))
        spent[round.method] = spent.get(round.method, 0) + price
        listed = round.catalogue_size if round.phase == "released" else state.catalogue_size
        rho, later = (price, None) if round.privacy.unit == "member" else (0.0, LaterCost(0, listed, price))
        # It is under no member's key, so this home also stays out of a round that is still open.
        budget.pay(round.id, Charge(state.community, round.number, round.opened, 0, rho, [], 0, later))
