"""A member who lost their home, had no backup and joins again, with a new key and the same ratings.

Nothing says which of the ledger's members they were. So each round that anyone could have paid into before
they came back is charged, at its full price, to every title that was listed by then.
"""

from msgspec.structs import replace

from likemind.device.device import Device
from likemind.protocol.state import Round, State
from likemind.secure_sum.budget import Budget, Charge, LaterCost


def charge_earlier_rounds(device: Device, state: State) -> None:
    """Once the ledger shows the joining, so that a host cannot hold a round back until afterwards."""
    database = device.home.database
    for method in {round.method for round in state.rounds.values()}:
        budget = Budget(database, method)
        rounds = [
            round
            for round in state.rounds.values()
            if round.method == method and len(round.keys) == len(round.trustees)
            if not (round.is_void or budget.versions(round.id))
        ]
        for place, round in enumerate(rounds):
            # A title pays for every round from the first that listed it, so these add up to its cost.
            price = max(0.0, _cost_of(rounds[place:]) - _cost_of(rounds[place + 1 :]))
            listed = round.catalogue_size if round.phase == "released" else state.catalogue_size
            by_member = round.privacy.unit == "member"
            rho, later = (price, None) if by_member else (0.0, LaterCost(0, listed, price))
            charge = Charge(state.community, round.number, round.opened, 0, rho, [], 0, later)
            # It is under no member's key, so this home also stays out of a round that is still open.
            budget.pay(round.id, replace(charge, format=round.layout.format))


def _cost_of(rounds: list[Round]) -> float:
    """The most that one rating can have spent in these."""
    spent = 0.0
    for round in rounds:
        rho = round.layout.rho(round.privacy)
        spent += rho * float(round.layout.allowance(spent / rho))
    return spent
