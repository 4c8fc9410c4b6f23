"""Turns the member's ratings into a masked contribution, renews it each week, and reserves its cost."""

from collections.abc import Callable

import numpy as np

from likemind.device.device import Device
from likemind.device.session import LedgerSession
from likemind.limits import DAY
from likemind.maths.profiles import Floats, Profiles
from likemind.protocol.state import Round
from likemind.secure_sum.budget import Budget, Charge, ItemCost
from likemind.secure_sum.encoding import Contribution
from likemind.secure_sum.masking import masked_contribution
from likemind.secure_sum.pacing import in_a_slot
from likemind.secure_sum.spending import has_less_than_its_original, settled_budget

RENEWAL = 7 * DAY

Encode = Callable[[Profiles, Floats], Contribution]


def contribute_to(device: Device, session: LedgerSession, round: Round, method: str, encode: Encode) -> None:
    """If one is due, from `method`'s own budget. The caller has checked the round's terms."""
    if is_due(device, session, round, method):
        with in_a_slot(device, round.layout.length):
            _contribute(device, session, round, method, encode)


def _contribute(device: Device, session: LedgerSession, round: Round, method: str, encode: Encode) -> None:
    """All of a sync's work on ratings, matching included. The charge and the entry are stored together."""
    # Only one version can be summed, so each may use all that the round allows.
    budget, community = Budget(session.database, method, apart_from=round.id), session.state.community
    library = device.library
    with session.database.transaction():
        if device.home.joined.leaving:  # since this sync began
            return
        settled_budget(device, method)
        payers = [payer for payer in library.payers() if payer.stars is not None]
        # Ratings that meet at one position each keep their own budget. The encoder adds and clips them.
        profile = Profiles.single(
            [p.position for p in payers], np.array([p.stars for p in payers]), len(device.catalogue)
        )
        if round.privacy.unit == "member":
            made = encode(profile, np.array([budget.most_spent(payers, community)]))
            rho, items = float(made.costs[0]), []
        else:
            made = encode(profile, budget.spent_on(payers, community))
            priced = zip(payers, made.costs.tolist(), strict=True)
            rho, items = 0.0, [ItemCost(p.position, p.works, cost, p.label) for p, cost in priced if cost]
        action, blob = masked_contribution(session.crypto, round, session.key, made.vector)
        charge = Charge(
            community, round.number, session.clock(), len(blob), rho, items, format=round.layout.format
        )
        budget.reserve(round, session.key, action.blob, charge)
        session.queue(action, [blob], method)
    done = "Renewed the contribution" if session.key in round.contributions else "Contributed"
    session.notes.append(f"{done} to round {round.number}: {len(blob):,} masked bytes.")


def is_due(device: Device, session: LedgerSession, round: Round, method: str) -> bool:
    """By the ledger and the calendar alone: a renewal is sent whether or not any rating has changed."""
    if round.phase != "open" or session.key in round.left_out or device.unaccepted(round.trustees):
        return False
    versions = Budget(session.database, method).versions(round.id)
    shown = round.contributions.get(session.key)
    if shown is None:
        # Under two keys, a member who left and came back would be summed twice.
        has_room = len(round.contributions) < round.layout.largest_batch
        return has_room and all(version.member == session.key for version in versions)
    if session.state.is_first_format or has_less_than_its_original(device, round):
        return False
    sent = next((version.time for version in versions if version.blob == shown.blob), 0)
    return abs(session.clock() - sent) >= RENEWAL
