"""What a node can say about itself and its community, from stored state."""

import math

from msgspec import Struct

from likemind.community.rounds import MODEL, Round
from likemind.community.state import State
from likemind.community.wire import short
from likemind.limits.units import DAY
from likemind.node.awaiting import Awaited, awaited, when
from likemind.node.base import NodeBase
from likemind.node.budget import Budget
from likemind.node.methods import OPT_IN_METHODS
from likemind.node.syncing import LastSync, ledger_warnings
from likemind.privacy.accounting import Privacy, epsilon_of
from likemind.roles.party import Party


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
        joining = Awaited("a community", "you", "likemind join INVITE")
        return Status(ratings=ratings, new_list=new_list, awaiting=[joining])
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
            last_sync=None if last.succeeded is None else when(last.succeeded),
            awaiting=awaited(node, party),
            methods={name: node.method(name).status(state) for name in allowed},
            problems=last.problems + ledger_warnings(party, membership) + _clock_warnings(party),
        )


def member_info(state: State, key: bytes) -> MemberInfo:
    member = state.members[key]
    held = {"organiser": key == state.organiser, "trustee": key in state.seats}
    roles = [role for role, holds in held.items() if holds]
    return MemberInfo(short(key), member.name, roles, member.standing, when(member.joined))


def round_info(party: Party, round: Round) -> RoundInfo:
    return RoundInfo(
        round.number,
        round.topic,
        "set aside" if party.commons.is_plausible(round.id) is False else round.phase,
        len(round.contributions) if round.is_live else round.size,
        round.min_batch,
        [block.kind for block in round.layout.blocks],
        when(round.opened),
        None if round.ended is None else when(round.ended),
        [party.state.label(trustee) for trustee in round.awaited_trustees()],
    )


def privacy(node: NodeBase) -> PrivacyReport:
    membership, budget = node.home.membership, Budget(node.home.database, MODEL)
    terms = membership.terms.privacy if membership else Privacy()
    spent = budget.most_spent(membership.community if membership else b"", node.library.works_by_position())
    sent = [
        Sent(short(c.community), c.number, when(c.time), c.size, None if c.rho else len(c.items))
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


def _clock_warnings(party: Party) -> list[str]:
    if party.state.time < party.clock() + DAY:
        return []
    return [
        f"The ledger's time, {when(party.state.time)}, is ahead of this device's; check both clocks. "
        "Until then, rounds may need `likemind round close`."
    ]
