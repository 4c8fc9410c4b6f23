"""The host's one scheduler: for any topic, when to open a round, and when its sum is worth closing."""

import math
from collections.abc import Callable, Set
from typing import Literal, NamedTuple

from likemind.device.public_state import PublicState
from likemind.device.session import LedgerSession
from likemind.limits import DAY
from likemind.protocol.rounds import AbandonRound, CloseRound, OpenRound
from likemind.protocol.state import MAIN_TOPIC, Round, State

GROWTH = 1.5
SEASON = 90 * DAY
TURNOUT = 0.9
QUIET_SECONDS = 10
WAIT_FOR_STRAGGLERS = 3 * DAY
SMALL_COMMUNITY = 100


class Topic(NamedTuple):
    """What a method says of one series of rounds. The scheduler decides the rest."""

    latest: Round | None
    plan: Callable[[], OpenRound] | None
    """None while no new round should open."""
    expected: Set[bytes]
    """The members whom a round waits for."""
    last_arrival: int
    patience: float = WAIT_FOR_STRAGGLERS
    wanted: int = 0
    """Contributions, if the minimum batch would not be worth a sum."""


def schedule(session: LedgerSession, topic: Topic) -> Literal["opened", "closed"] | None:
    """Queue the step that is due, if any, and say which the organiser should hear of."""
    state, round = session.state, topic.latest
    if round is None or not round.is_live:
        if topic.plan and None not in state.seats:
            session.queue(topic.plan())
            return "opened"
    elif round.phase == "open" and worth_closing(round, topic, session.clock()):
        session.queue(CloseRound(round.id))
        return "closed"
    elif is_outgrown(state, round):
        session.queue(AbandonRound(round.id))
    return None


def worth_closing(round: Round, topic: Topic, now: float) -> bool:
    count = len(round.contributions)
    if round.quorate is None or count < round.min_batch:
        return False
    if round.batch is not None or count == round.layout.largest_batch:  # closed once already, or full
        return True
    if count < topic.wanted:
        return False
    expected = topic.expected - set(round.left_out)
    turned_out = len(expected & round.contributions.keys()) >= TURNOUT * len(expected)
    # The ledger's time never runs back, so a clock that was once wrong leaves it in the future.
    quiet = abs(now - max(round.last_contribution, topic.last_arrival)) >= min(QUIET_SECONDS, topic.patience)
    return quiet and (turned_out or now >= round.quorate + topic.patience)


def worth_another_sum(earlier: int, since: int, now: float) -> int:
    """How many members it takes. A later sum adds noise, so it needs new members or a season's ratings."""
    return 0 if now >= since + SEASON else math.ceil(GROWTH * earlier)


def spoiled_round(state: State, public: PublicState) -> Round | None:
    """The latest round, if members paid into it for nothing.

    Opening another by itself would let one member or trustee burn everyone's budget.
    """
    for round in state.rounds_on(MAIN_TOPIC)[-1:]:
        if round.abandoned_by or (round.phase == "released" and not public.is_plausible(round.id)):
            return round
    return None


def contributions_wanted(round: Round, session: LedgerSession) -> int:
    """For a round of the whole community, which stays open until it is worth its sum."""
    earlier = [each for each in session.state.rounds_on(MAIN_TOPIC) if session.public.is_plausible(each.id)]
    if not earlier or earlier[-1].layout.preliminary:
        return round.min_batch
    return max(round.min_batch, worth_another_sum(earlier[-1].size, round.opened, session.clock()))


def is_outgrown(state: State, round: Round) -> bool:
    """Until someone has contributed, planning a round again costs no budget."""
    if round.contributions or round.left_out:
        return False
    planned_for = max(round.members_at_opening, round.min_batch)
    doubled = len(state.active_members()) > max(2 * planned_for, SMALL_COMMUNITY)
    return doubled or state.catalogue_size > round.layout.items
