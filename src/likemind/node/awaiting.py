"""What a node is waiting for, from whom, and the command that would bring it."""

from datetime import UTC, datetime

from msgspec import Struct

from likemind.community.rounds import MODEL, Round
from likemind.limits.units import DAY
from likemind.node.base import NodeBase
from likemind.node.budget import Budget
from likemind.node.contributing import is_ready, takes_contribution
from likemind.roles.host import contributions_worth_a_round, last_good_round, spoiled_round
from likemind.roles.party import Party

LAST_DATE = 2**37  # a host may claim any time, but a date must still print
TRUSTEE_STEPS = {"keys": "a key", "closed": "a check of the batch", "acknowledged": "a share"}


class Awaited(Struct, frozen=True):
    what: str
    who: str
    command: str


def awaited(node: NodeBase, party: Party) -> list[Awaited]:
    return [*_from_member(node, party), *_for_the_catalogue(party), _for_a_model(party)]


def when(time: float) -> str:
    return datetime.fromtimestamp(min(time, LAST_DATE), UTC).strftime("%Y-%m-%d %H:%M UTC")


def _from_member(node: NodeBase, party: Party) -> list[Awaited]:
    membership, state = node.home.joined, party.state
    awaited = []
    if membership.leaving:
        return [Awaited("word to the host that you are leaving", "you", "likemind sync")]
    changed = [f"the settings of {m} changed" for m in state.charter.methods if node.is_paused(m)]
    if changes := membership.unagreed or changed:
        awaited.append(Awaited(f"consent, because {'; '.join(changes)}", "you", "likemind agree"))
    if party.queued():
        awaited.append(Awaited(f"delivery of {party.queued()} queued entries", "you", "likemind sync"))
    round = state.live_round(MODEL)
    if (
        round
        and takes_contribution(round, party.key)
        and not Budget(party.database, MODEL).has_paid(round.id)
    ):
        what = f"your contribution to round {round.number}"
        if is_ready(membership, party.clock()):
            awaited.append(Awaited(what, "you", "likemind sync"))
        else:
            due = when(membership.joined + DAY)
            awaited.append(
                Awaited(f"{what}, once your ratings are in or from {due}", "you", "likemind sync --ready")
            )
    return awaited


def _for_the_catalogue(party: Party) -> list[Awaited]:
    if count := len(party.state.proposals):
        return [
            Awaited(
                f"a decision on {count} proposed items", _organiser(party), "likemind catalogue proposals"
            )
        ]
    if not party.state.catalogue_size:
        return [Awaited("items for the catalogue", _organiser(party), "likemind catalogue add FILE")]
    return []


def _for_a_model(party: Party) -> Awaited:
    state, organiser = party.state, _organiser(party)
    if empty := state.seats.count(None):
        return Awaited(f"trustees for {empty} of the seats", organiser, "likemind invite --trustee")
    if spoiled := spoiled_round(state, party.commons):
        cause = f"abandoned by {state.label(spoiled.abandoned_by)}" if spoiled.abandoned_by else "set aside"
        return Awaited(
            f"a new round, because round {spoiled.number} was {cause}", organiser, "likemind round open"
        )
    round = state.live_round(MODEL)
    if round is None:
        return Awaited("the next round", organiser, "likemind sync")
    if round.phase == "open":
        return _for_a_batch(party, round)
    who = ", ".join("you" if key == party.key else state.label(key) for key in round.awaited_trustees())
    return Awaited(f"{TRUSTEE_STEPS[round.phase]} for round {round.number}", who, "likemind sync")


def _for_a_batch(party: Party, round: Round) -> Awaited:
    state, organiser = party.state, _organiser(party)
    if round.left_out and len(set(state.active_members()) - set(round.left_out)) < round.min_batch:
        what = f"new members or a new round, because too many were left out of round {round.number}"
        return Awaited(what, organiser, "likemind round abandon")
    wanted = contributions_worth_a_round(round, last_good_round(state, party.commons), party.clock())
    if (missing := wanted - len(round.contributions)) > 0:
        return Awaited(f"{missing} more contributions to round {round.number}", "members", "likemind sync")
    what = f"the close of round {round.number}, which comes by itself once most members are in"
    return Awaited(what, organiser, "likemind round close")


def _organiser(party: Party) -> str:
    return "you" if party.organises else "the organiser"
