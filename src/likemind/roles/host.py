"""The host's steps: keep a round open, and close it when its sum is worth the budget."""

import math

from likemind.community.rounds import MODEL, AbandonRound, CloseRound, OpenRound, Round
from likemind.community.state import State
from likemind.limits.units import DAY
from likemind.methods.model.planning import plan_round
from likemind.roles.commons import Commons
from likemind.roles.party import Party

GROWTH = 1.5
SEASON = 90 * DAY
TURNOUT = 0.9
QUIET_SECONDS = 10
WAIT_FOR_STRAGGLERS = 3 * DAY
SMALL_COMMUNITY = 100


def do_host_steps(party: Party) -> None:
    state = party.state
    round = state.live_round(MODEL)
    if round is None:
        if None not in state.seats and spoiled_round(state, party.commons) is None:
            party.queue(next_round(party))
            party.notes.append(f"Opened round {len(state.rounds) + 1}.")
    elif round.phase == "open" and worth_closing(
        state, round, last_good_round(state, party.commons), party.clock()
    ):
        party.queue(CloseRound(round.id))
        party.notes.append(f"Closed round {round.number} with {len(round.contributions)} contributions.")
    elif is_outgrown(state, round):
        party.queue(AbandonRound(round.id))


def next_round(party: Party) -> OpenRound:
    state, charter = party.state, party.state.charter
    expected = max(len(state.active_members()), charter.min_batch)
    layout = plan_round(party.commons.model, state.catalogue_size, expected, charter.privacy, charter.seats)
    return OpenRound(MODEL, layout, charter.privacy, charter.min_batch, state.trustees)


def spoiled_round(state: State, commons: Commons) -> Round | None:
    """The latest round, if members paid into it for nothing.

    Opening another by itself would let one member or trustee burn everyone's budget.
    """
    for round in state.rounds_on(MODEL)[-1:]:
        if round.abandoned_by or (round.phase == "released" and not commons.is_plausible(round.id)):
            return round
    return None


def last_good_round(state: State, commons: Commons) -> Round | None:
    return next((round for round in reversed(state.rounds_on(MODEL)) if commons.is_plausible(round.id)), None)


def contributions_worth_a_round(round: Round, earlier: Round | None, now: float) -> int:
    """A later sum adds noise of its own, so it must bring new members or a season's new ratings."""
    if earlier is None or earlier.layout.preliminary or now >= round.opened + SEASON:
        return round.min_batch
    return max(round.min_batch, math.ceil(GROWTH * earlier.size))


def worth_closing(state: State, round: Round, earlier: Round | None, now: float) -> bool:
    count = len(round.contributions)
    if round.quorate is None or count < round.min_batch:
        return False
    if round.batch is not None or count == round.layout.largest_batch:  # closed once already, or full
        return True
    if count < contributions_worth_a_round(round, earlier, now):
        return False
    # The host and the trustees are often servers with nothing to contribute, so nobody waits for them.
    expected = set(state.active_members()) - {state.organiser, *round.trustees, *round.left_out}
    turned_out = len(expected & round.contributions.keys()) >= TURNOUT * len(expected)
    # The ledger's time never runs back, so a clock that was once wrong leaves it in the future.
    quiet = abs(now - max(round.last_contribution, state.last_join)) >= QUIET_SECONDS
    return quiet and (turned_out or now >= round.quorate + WAIT_FOR_STRAGGLERS)


def is_outgrown(state: State, round: Round) -> bool:
    """Until someone has contributed, planning a round again costs no budget."""
    if round.contributions or round.left_out:
        return False
    planned_for = max(round.members_at_opening, round.min_batch)
    doubled = len(state.active_members()) > max(2 * planned_for, SMALL_COMMUNITY)
    return doubled or state.catalogue_size > round.layout.items
