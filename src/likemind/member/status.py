"""What a node can say about itself, its community and what it is waiting for, from stored state."""

from msgspec import Struct

from likemind.device.device import Calls, Device, never_waiting
from likemind.device.recovery import unheard
from likemind.device.session import LedgerSession
from likemind.limits import DAY
from likemind.member.consent import changes_since_agreeing
from likemind.member.sync import LastSync, ledger_warnings
from likemind.methods import DEFAULT_METHOD
from likemind.methods.registry import method_on, opt_in
from likemind.protocol.state import MAIN_TOPIC, Round, State
from likemind.protocol.wire import fingerprint, short, when
from likemind.secure_sum.contributor import is_due
from likemind.secure_sum.scheduler import WAIT_FOR_NEWCOMERS, contributions_wanted, spoiled_round
from likemind.secure_sum.spending import epsilon_against_two_seats, epsilon_spent, settled_budget

TRUSTEE_STEPS = {"keys": "a key", "closed": "a check of the batch", "acknowledged": "a share"}


class Awaited(Struct, frozen=True):
    """`step` is the one of `errors.STEPS` that would bring it."""

    what: str
    who: str
    step: str


class MemberInfo(Struct, frozen=True):
    id: str
    name: str
    roles: list[str]
    standing: str
    joined: str
    fingerprint: str


class RoundInfo(Struct, frozen=True):
    """`phase` is keys, open, closed, acknowledged, released, abandoned or set aside.

    `awaiting` are the trustees whose step is due, or whose word would give an abandoned round's budget back.
    `if_ended` says what ending it now would cost.
    """

    number: int
    topic: str
    phase: str
    contributions: int
    min_batch: int
    blocks: list[str]
    opened: str
    ended: str | None
    awaiting: list[str]
    if_ended: str | None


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
    """A round's contribution, sent in this many `versions`. Its `budget` is reserved, spent or released."""

    community: str
    round: int
    time: str
    bytes: int
    ratings: int | None
    versions: int
    budget: str


class PrivacyReport(Struct, frozen=True):
    """`epsilon_spent` is that of the dearest item, with what is reserved. `disclosed` is outside it.

    It holds against one trustee seat. `epsilon_two_seats` holds against two, where there are more than two.
    """

    epsilon: float
    delta: float
    unit: str
    epsilon_spent: float
    epsilon_two_seats: float | None
    contributions: list[Sent]
    sharing: list[str]
    disclosed: dict[str, list[str]]


class Reports(Calls):
    @never_waiting
    def status(self) -> Status:
        device = self.device
        library, membership = device.library, device.home.membership
        new_list = len(library.new_list())
        ratings = len(library.profile().items) + new_list
        if membership is None:
            joining = Awaited("a community", "you", "join")
            return Status(ratings=ratings, new_list=new_list, awaiting=[joining])
        last = device.home.recall("last sync", LastSync) or LastSync()
        with device.session() as session:
            state, rounds = session.state, session.state.rounds_on(MAIN_TOPIC)
            allowed = opt_in(state.charter.methods)
            return Status(
                ratings=ratings,
                new_list=new_list,
                community=state.charter.name,
                id=state.community.hex(),
                address=state.address,
                member=member_info(state, session.key) if session.key in state.members else None,
                members=len(state.active_members()),
                catalogue=state.catalogue_size,
                starter=state.starter is not None,
                rounds_in_model=sum(bool(session.public.is_plausible(round.id)) for round in rounds),
                round=round_info(session, rounds[-1]) if rounds else None,
                head=f"{state.height}:{state.head.hex()}",
                last_sync=None if last.succeeded is None else when(last.succeeded),
                awaiting=awaited(device, session),
                methods={name: method_on(device, name).status(state) for name in allowed},
                problems=last.problems + ledger_warnings(session, membership) + _clock_warnings(session),
            )

    def privacy(self) -> PrivacyReport:
        device = self.device
        membership, budget = device.home.membership, settled_budget(device, DEFAULT_METHOD)
        terms = device.home.privacy
        sent = [
            Sent(
                short(c.community),
                c.number,
                when(c.time),
                c.size,
                None if c.rho else len(c.items),
                c.versions,
                "released" if standing == "vouched" else standing,
            )
            for standing, c in budget.history()
            if c.size
        ]
        disclosed = {
            name: method_on(device, name).disclosed()
            for name in device.home.recall("ever shared", list[str]) or ()
        }
        return PrivacyReport(
            terms.epsilon,
            terms.delta,
            terms.unit,
            epsilon_spent(device, DEFAULT_METHOD),
            epsilon_against_two_seats(device, DEFAULT_METHOD),
            sent,
            list(membership.sharing) if membership else [],
            {name: lines for name, lines in disclosed.items() if lines},
        )

    @never_waiting
    def members(self) -> list[MemberInfo]:
        with self.device.session() as session:
            state = session.state
            return [member_info(state, key) for key in state.members]

    @never_waiting
    def rounds(self) -> list[RoundInfo]:
        with self.device.session() as session:
            return [round_info(session, round) for round in session.state.rounds.values()]


def member_info(state: State, key: bytes) -> MemberInfo:
    member = state.members[key]
    held = {"organiser": key == state.organiser, "trustee": key in state.seats}
    roles = [role for role, holds in held.items() if holds]
    return MemberInfo(short(key), member.name, roles, member.standing, when(member.joined), fingerprint(key))


def round_info(session: LedgerSession, round: Round) -> RoundInfo:
    return RoundInfo(
        round.number,
        round.topic,
        "set aside" if session.public.is_plausible(round.id) is False else round.phase,
        len(round.contributions) if round.is_live else round.size,
        round.min_batch,
        [block.kind for block in round.layout.blocks],
        when(round.opened),
        None if round.ended is None else when(round.ended),
        [session.state.label(trustee) for trustee in round.awaited_trustees() or _awaited_words(round)],
        round.loss_in_words() if round.contributions else None,
    )


def _awaited_words(round: Round) -> list[bytes]:
    return list(filter(round.owes_fate, round.trustees)) if round.size and not round.is_void else []


def _clock_warnings(session: LedgerSession) -> list[str]:
    if session.state.time < session.clock() + DAY:
        return []
    return [f"The ledger's time, {when(session.state.time)}, is ahead of this device's; check both clocks."]


def awaited(device: Device, session: LedgerSession) -> list[Awaited]:
    return [*_from_member(device, session), *_for_the_catalogue(session), _for_a_model(session)]


def _from_member(device: Device, session: LedgerSession) -> list[Awaited]:
    membership, state = device.home.joined, session.state
    awaited = []
    if membership.leaving:
        return [Awaited("word to the host that you are leaving", "you", "sync")]
    changes = changes_since_agreeing(device, state)
    # While seats are empty there is no round, so one yes can wait for all of the trustees.
    only_trustees = len(changes) == 1 and device.unaccepted(state.trustees)
    if changes and not (only_trustees and None in state.seats):
        awaited.append(Awaited(f"consent, because {'; '.join(changes)}", "you", "agree"))
    if waited := len(unheard(session)):
        what = (
            f"word from {waited} more members, who may hold entries that the backup lacked; or go on without"
        )
        awaited.append(Awaited(what, "you", "resume"))
    if session.queued():
        awaited.append(Awaited(f"delivery of {session.queued()} queued entries", "you", "sync"))
    round = state.live_round(MAIN_TOPIC)
    if round and session.key not in round.contributions and is_due(device, session, round, DEFAULT_METHOD):
        what = f"your contribution to round {round.number}"
        if membership.is_ready(session.clock()):
            awaited.append(Awaited(what, "you", "sync"))
        else:
            due = when(membership.joined + DAY)
            awaited.append(Awaited(f"{what}, once your ratings are in or from {due}", "you", "ready"))
    return awaited


def _for_the_catalogue(session: LedgerSession) -> list[Awaited]:
    if count := len(session.state.proposals):
        return [Awaited(f"a decision on {count} proposed items", _organiser(session), "proposals")]
    if not session.state.catalogue_size:
        return [Awaited("items for the catalogue", _organiser(session), "add-items")]
    return []


def _for_a_model(session: LedgerSession) -> Awaited:
    state, organiser = session.state, _organiser(session)
    if empty := state.seats.count(None):
        return Awaited(f"trustees for {empty} of the seats", organiser, "invite-trustee")
    if spoiled := spoiled_round(state, session.public):
        cause = f"abandoned by {state.label(spoiled.abandoned_by)}" if spoiled.abandoned_by else "set aside"
        return Awaited(f"a new round, because round {spoiled.number} was {cause}", organiser, "open-round")
    round = state.live_round(MAIN_TOPIC)
    if round is None:
        return Awaited("the next round", organiser, "sync")
    if round.phase == "open":
        return _for_a_batch(session, round)
    who = ", ".join("you" if key == session.key else state.label(key) for key in round.awaited_trustees())
    return Awaited(f"{TRUSTEE_STEPS[round.phase]} for round {round.number}", who, "sync")


def _for_a_batch(session: LedgerSession, round: Round) -> Awaited:
    state, organiser = session.state, _organiser(session)
    able = len(set(state.active_members()).union(round.contributions) - set(round.left_out))
    if able < round.min_batch:
        if len(state.active_members()) >= round.min_batch:
            what = f"new members or a new round, because too many were left out of round {round.number}"
            return Awaited(what, organiser, "abandon-round")
        if session.now >= state.last_join + WAIT_FOR_NEWCOMERS or len(round.contributions) == able:
            what = f"new members, or a minimum batch below {round.min_batch}, which costs no budget"
            return Awaited(what, organiser, "lower-batch")
    count, wanted = len(round.contributions), contributions_wanted(round, session)
    if count < round.min_batch:
        return Awaited(
            f"{round.min_batch - count} more contributions to round {round.number}", "members", "sync"
        )
    if count < wanted:
        what = f"the close of round {round.number}, which waits a while for {wanted} contributions"
        return Awaited(what, organiser, "close-round")
    what = f"the close of round {round.number}, which comes by itself once most members are in"
    return Awaited(what, organiser, "close-round")


def _organiser(session: LedgerSession) -> str:
    return "you" if session.organises else "the organiser"
