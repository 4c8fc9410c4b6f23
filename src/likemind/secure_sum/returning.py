"""A member who lost their home, had no backup and joins again, with a new key and the same ratings.

Nothing says which of the ledger's members they were. So each round that anyone could have paid into before
they came back is charged, at its full price, to every title that was listed by then.
"""

from msgspec.structs import replace

from likemind.device.device import Device
from likemind.protocol.state import State
from likemind.secure_sum.budget import Budget, Charge, full_price


def charge_earlier_rounds(device: Device, state: State) -> None:
    """Once the ledger shows the joining, so that a host cannot hold a round back until afterwards."""
    for round in state.rounds.values():
        budget = Budget(device.home.database, round.method)
        if len(round.keys) < len(round.trustees) or round.is_void or budget.versions(round.id):
            continue
        charge = Charge(state.community, round.number, round.opened, 0, 0, [], 0, format=round.layout.format)
        if round.privacy.unit == "member":
            charge = replace(charge, rho=full_price(round, budget.most_spent([], state.community)))
        else:
            listed = round.catalogue_size if round.phase == "released" else state.catalogue_size
            charge = replace(charge, later=budget.later_costs(round, 0, listed, state.community))
        # It is under no member's key, so this home also stays out of a round that is still open.
        budget.pay(round.id, charge)
