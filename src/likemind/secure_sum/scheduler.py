"""The host's one scheduler: for any topic, when to open a round, and when its sum is worth closing."""

import math
from collections.abc import Callable, Sequence, Set
from typing import Literal, NamedTuple, Self

from likemind.device.public_state import PublicState
from likemind.device.session import LedgerSession
from likemind.limits import DAY
from likemind.protocol.charter import DEFAULT_MIN_BATCH
from likemind.protocol.layout import Layout
from likemind.protocol.rounds import AbandonRound, CloseRound, OpenRound
from likemind.protocol.state import MAIN_TOPIC, Round, State

GROWTH = 1.5
SEASON = 90 * DAY
NOTICE = 14 * DAY
TURNOUT = 0.9
QUIET_SECONDS = 10
WAIT_FOR_STRAGGLERS = 3 * DAY
SMALL_COMMUNITY = 100
GOOD_BATCH = 30
WAIT_FOR_NEWCOMERS = 7 * DAY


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
    elif round.phase == "open" and worth_closing(round, topic, session):
        session.queue(CloseRound(round.id))
        return "closed"
    elif is_outgrown(state, round):
        session.queue(AbandonRound(round.id))
    return None


def worth_closing(round: Round, topic: Topic, session: LedgerSession) -> bool:
    count, now = len(round.contributions), session.clock()
    if round.quorate is None or count < round.min_batch:
        return False
    if round.batch is not None or count == round.layout.largest_batch:  # closed once already, or full
        return True
    if count < topic.wanted:
        return False
    expected = topic.expected - set(round.left_out)
    turned_out = len(expected & round.contributions.keys()) >= TURNOUT * len(expected)
    # Until the next entry puts it right, a clock that was wrong leaves the ledger's time in the future.
    quiet = abs(now - max(round.last_contribution, topic.last_arrival)) >= min(QUIET_SECONDS, topic.patience)
    return quiet and (turned_out or session.now >= round.quorate + topic.patience)


def worth_another_sum(earlier: int, since: int, now: float) -> int:
    """How many members it takes. A later sum adds noise, so it needs new members or a season's ratings."""
    return 0 if now >= since + SEASON else math.ceil(GROWTH * earlier)


def spoiled_round(state: State, public: PublicState) -> Round | None:
    """The latest round, if members paid into it for nothing.

    Opening another by itself would let one member or trustee burn everyone's budget.
    """
    for round in state.rounds_on(MAIN_TOPIC)[-1:]:
        if round.was_wasted or (round.phase == "released" and not public.is_plausible(round.id)):
            return round
    return None


def expected_members(state: State) -> set[bytes]:
    """The host and the trustees are often servers with nothing to contribute, so nobody awaits them."""
    return set(state.active_members()) - {state.organiser, *state.trustees}


class Outset(NamedTuple):
    """How a round of the whole community began. `earlier` is the size of the sum before it, if any."""

    founded: int
    opened: int
    min_batch: int
    earlier: int
    is_prepared: bool

    @classmethod
    def after(cls, sums: Sequence[tuple[Layout, int]], founded: int, opened: int, min_batch: int) -> Self:
        """`sums` has each earlier sum's layout and size. `founded` is when the first round opened."""
        size, is_prepared = (sums[-1][1], sums[-1][0].preliminary) if sums else (0, False)
        return cls(founded, opened, min_batch, size, is_prepared)

    @property
    def due(self) -> int:
        """Seasons keep to a calendar, so that the days which each sum takes do not add up to fewer sums."""
        return self.founded + SEASON * math.ceil((self.opened + NOTICE - self.founded) / SEASON)

    def wanted(self, now: float, expected: int, last_join: int) -> int:
        """The contributions at which the round is worth its sum. It stays open until then."""
        if now >= self.due:
            return self.min_batch
        # A round that follows a count opens without notice, so those who were counted get time to come back.
        share = TURNOUT * (now < self.opened + NOTICE) if self.is_prepared else GROWTH
        wanted = max(self.min_batch, math.ceil(share * self.earlier))
        # A rating's first sum takes most of its budget, so a small one is for a club that is complete.
        # An organiser who went below the default minimum has asked for small sums.
        if self.min_batch >= DEFAULT_MIN_BATCH:
            is_growing = now < last_join + WAIT_FOR_NEWCOMERS
            wanted = max(wanted, GOOD_BATCH if is_growing else min(GOOD_BATCH, math.ceil(2 / 3 * expected)))
        return wanted


def contributions_wanted(round: Round, session: LedgerSession) -> int:
    state, rounds = session.state, session.state.rounds_on(MAIN_TOPIC)
    sums = [(each.layout, each.size) for each in rounds if session.public.is_plausible(each.id)]
    outset = Outset.after(sums, rounds[0].opened, round.opened, round.min_batch)
    return outset.wanted(session.now, len(expected_members(state)), state.last_join)


def is_outgrown(state: State, round: Round) -> bool:
    """Once someone has contributed, planning a round again would make them sync once more."""
    if round.contributions or round.left_out:
        return False
    planned_for = max(round.members_at_opening, round.min_batch)
    doubled = len(state.active_members()) > max(2 * planned_for, SMALL_COMMUNITY)
    return doubled or state.catalogue_size > round.layout.items
