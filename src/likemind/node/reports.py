"""What a node can say about itself and its community, from stored state."""

import math
from datetime import UTC, datetime

from msgspec import Struct

from likemind.community.rounds import MODEL, Round
from likemind.community.state import State
from likemind.community.wire import short
from likemind.limits.community import DAY
from likemind.node.base import NodeBase
from likemind.node.budget import Budget
from likemind.node.contributing import is_ready, takes_contribution
from likemind.node.methods import OPT_IN_METHODS
from likemind.node.syncing import LastSync, fork_warnings
from likemind.privacy.accounting import Privacy, epsilon_of
from likemind.roles.host import contributions_worth_a_round, spoiled_round
from likemind.roles.party import Party

LAST_DATE = 2**37  # a host may claim any time, but a date must still print
TRUSTEE_STEPS = {"keys": "a key", "closed": "a check of the batch", "acknowledged": "a share"}


class Awaited(Struct, frozen=True):
    what: str
    who: str
    command: str


class MemberInfo(Struct, frozen=True):
    id: str
    name: str
    roles: list[str]
    standing: str
    joined: str


class RoundInfo(Struct, frozen=True):
    """`phase` is keys, open, closed, acknowledged, released, abandoned or set aside."""

    number: int
    topic: str
    phase: str
    contributions: int
    min_batch: int
    blocks: list[str]
    opened: str
    ended: str | None
    awaiting: list[str]


class Status(Struct, frozen=True, kw_only=True):
    ratings: int
    new_list: int
    community: str | None = None
    id: str | None = None
    address: str | None = None
    member: MemberInfo | None = None
    members: int = 0
    catalogue: int = 0
    starter: bool = False
    rounds_in_model: int = 0
    round: RoundInfo | None = None
    head: str | None = None
    last_sync: str | None = None
    awaiting: list[Awaited] = []
    methods: dict[str, list[str]] = {}
    problems: list[str] = []


class Sent(Struct, frozen=True):
    community: str
    round: int
    time: str
    bytes: int
    ratings: int | None


class PrivacyReport(Struct, frozen=True):
    """`epsilon_spent` is that of the dearest item. `disclosed` is outside it, by opt-in method."""

    epsilon: float
    delta: float
    unit: str
    epsilon_spent: float
    contributions: list[Sent]
    sharing: list[str]
    disclosed: dict[str, list[str]]


def status(node: NodeBase) -> Status:
    library, membership = node.library, node.home.membership
    new_list = len(library.new_list())
    ratings = len(library.profile().items) + new_list
    if membership is None:
        awaited = Awaited("a community", "you", "likemind join INVITE")
        return Status(ratings=ratings, new_list=new_list, awaiting=[awaited])
    last = node.home.recall("last sync", LastSync) or LastSync()
    with node.party() as party:
        state, rounds = party.state, party.state.rounds_on(MODEL)
        allowed = [name for name in state.charter.methods if name in OPT_IN_METHODS]
        return Status(
            ratings=ratings,
            new_list=new_list,
            community=state.charter.name,
            id=state.community.hex(),
            address=state.address,
            member=member_info(state, party.key) if party.key in state.members else None,
            members=len(state.active_members()),
            catalogue=state.catalogue_size,
            starter=state.starter is not None,
            rounds_in_model=sum(bool(party.commons.is_plausible(round.id)) for round in rounds),
            round=round_info(party, rounds[-1]) if rounds else None,
            head=f"{state.height}:{state.head.hex()}",
            last_sync=None if last.succeeded is None else _when(last.succeeded),
            awaiting=_awaited_from_member(node, party) + _awaited_for_a_model(party),
            methods={name: node.method(name).status(state) for name in allowed},
            problems=last.problems + fork_warnings(party),
        )


def member_info(state: State, key: bytes) -> MemberInfo:
    member = state.members[key]
    held = {"organiser": key == state.organiser, "trustee": key in state.seats}
    roles = [role for role, holds in held.items() if holds]
    return MemberInfo(short(key), member.name, roles, member.standing, _when(member.joined))


def round_info(party: Party, round: Round) -> RoundInfo:
    return RoundInfo(
        round.number,
        round.topic,
        "set aside" if party.commons.is_plausible(round.id) is False else round.phase,
        len(round.contributions) if round.is_live else round.size,
        round.min_batch,
        [block.kind for block in round.layout.blocks],
        _when(round.opened),
        None if round.ended is None else _when(round.ended),
        [party.state.label(trustee) for trustee in round.awaited_trustees()],
    )


def privacy(node: NodeBase) -> PrivacyReport:
    membership, budget = node.home.membership, Budget(node.home.database, MODEL)
    terms = membership.terms.privacy if membership else Privacy()
    spent = budget.most_spent(membership.community if membership else b"", node.library.works_by_position())
    sent = [
        Sent(short(c.community), c.number, _when(c.time), c.size, None if c.rho else len(c.items))
        for c in budget.charges()
        if c.size
    ]
    disclosed = {
        name: node.method(name).disclosed() for name in node.home.recall("ever shared", list[str]) or ()
    }
    return PrivacyReport(
        terms.epsilon,
        terms.delta,
        terms.unit,
        terms.epsilon if math.isinf(spent) else epsilon_of(spent, terms.delta),
        sent,
        list(membership.sharing) if membership else [],
        {name: lines for name, lines in disclosed.items() if lines},
    )


def _awaited_from_member(node: NodeBase, party: Party) -> list[Awaited]:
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
            due = _when(membership.joined + DAY)
            awaited.append(
                Awaited(f"{what}, once your ratings are in or from {due}", "you", "likemind sync --ready")
            )
    return awaited


def _awaited_for_a_model(party: Party) -> list[Awaited]:
    state = party.state
    organiser = "you" if party.organises else "the organiser"
    awaited = []
    if not state.catalogue_size:
        awaited.append(Awaited("items for the catalogue", organiser, "likemind catalogue add FILE"))
    if state.proposals:
        what = f"a decision on {len(state.proposals)} proposed items"
        awaited.append(Awaited(what, organiser, "likemind catalogue proposals"))
    round = state.live_round(MODEL)
    if empty := state.seats.count(None):
        awaited.append(Awaited(f"trustees for {empty} of the seats", organiser, "likemind invite --trustee"))
    elif spoiled := spoiled_round(state, party.commons):
        what = f"a new round, because the sum of round {spoiled.number} was set aside"
        awaited.append(Awaited(what, organiser, "likemind round open"))
    elif round is None:
        awaited.append(Awaited("the next round", organiser, "likemind sync"))
    elif round.phase != "open":
        who = ", ".join("you" if key == party.key else state.label(key) for key in round.awaited_trustees())
        awaited.append(
            Awaited(f"{TRUSTEE_STEPS[round.phase]} for round {round.number}", who, "likemind sync")
        )
    elif (missing := contributions_worth_a_round(state, round, party.clock()) - len(round.contributions)) > 0:
        awaited.append(
            Awaited(f"{missing} more contributions to round {round.number}", "members", "likemind sync")
        )
    else:
        what = f"the close of round {round.number}, which comes by itself once most members are in"
        awaited.append(Awaited(what, organiser, "likemind round close"))
    return awaited


def _when(time: float) -> str:
    return datetime.fromtimestamp(min(time, LAST_DATE), UTC).strftime("%Y-%m-%d %H:%M UTC")
