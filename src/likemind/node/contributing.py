"""Turns the member's ratings into one masked contribution, and pays for it."""

from collections.abc import Callable

import numpy as np

from likemind.community.rounds import MODEL, Round
from likemind.limits.units import DAY
from likemind.maths.profiles import Floats, Profiles
from likemind.methods.model.contributing import contribute
from likemind.node.base import NodeBase
from likemind.node.budget import Budget, Charge, ItemCost
from likemind.node.home import Membership
from likemind.node.restored import exhaust_backdated
from likemind.privacy.encoding import Contribution
from likemind.roles.contributor import masked_contribution
from likemind.roles.party import Party


def is_ready(membership: Membership, now: float) -> bool:
    """A newcomer gets a day to import and correct their ratings, since a round takes them only once."""
    return membership.ready or now >= membership.joined + DAY


def contribute_to_model(node: NodeBase, party: Party) -> None:
    """Whether this contributes never depends on the ratings: a member with none sends masked zeros."""
    membership, state = node.home.joined, party.state
    round, terms = state.live_round(MODEL), membership.terms
    if not (round and state.catalogue_size and is_ready(membership, party.clock())):
        return
    if state.terms.weakenings(terms) or round.privacy != terms.privacy or round.min_batch < terms.min_batch:
        return
    lowest = state.charter.scale.lowest
    contribute_to(
        node,
        party,
        round,
        MODEL,
        lambda profile, spent: contribute(profile, spent, round.layout, terms.privacy, lowest),
    )


def contribute_to(
    node: NodeBase,
    party: Party,
    round: Round,
    method: str,
    encode: Callable[[Profiles, Floats], Contribution],
) -> None:
    """Once for each round, from `method`'s own budget. The caller has checked the round's terms.

    The charge and the entry are stored together, before anything is sent.
    """
    budget, community = Budget(party.database, method), party.state.community
    if not takes_contribution(round, party.key) or budget.has_paid(round.id):
        return
    library = node.library
    with party.database.transaction():
        if node.home.joined.leaving:  # since this sync began
            return
        exhaust_backdated(node)
        profile, works = library.profile(), library.works_by_position()
        if round.privacy.unit == "member":
            made = encode(profile, np.array([budget.most_spent(community, works)]))
            rho, items = float(made.costs[0]), []
        else:
            positions = profile.items.tolist()
            labels = [item.label for item in node.catalogue.get(positions)]
            made = encode(profile, budget.spent_on(profile.items, community, works, labels))
            priced = zip(positions, made.costs.tolist(), labels, strict=True)
            rho, items = 0.0, [ItemCost(at, works[at], cost, label) for at, cost, label in priced if cost]
        action, blob = masked_contribution(round, party.key, made.vector)
        budget.pay(round.id, Charge(community, round.number, party.clock(), len(blob), rho, items))
        party.queue(action, [blob], method)
    party.notes.append(f"Contributed to round {round.number}: {len(blob):,} masked bytes.")


def takes_contribution(round: Round, member: bytes) -> bool:
    has_room = len(round.contributions) < round.layout.largest_batch
    return (
        round.phase == "open"
        and has_room
        and member not in round.contributions
        and member not in round.left_out
    )
