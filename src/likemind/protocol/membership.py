"""The rules of who belongs, who holds a trustee seat, and on what terms."""

from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from likemind import limits
from likemind.errors import NotReady, Refused
from likemind.protocol.charter import FORMAT_VERSION, Charter, needs_upgrade
from likemind.protocol.crypto import is_signed
from likemind.protocol.entries import Act, Action, require
from likemind.protocol.state import Invitation, Member, State
from likemind.protocol.wire import Address, Count, Key, Name, Signature


class Found(Action, frozen=True):
    """The first entry. The fold makes the state from it."""

    charter: Charter
    address: Address
    takes_seat: bool

    def apply(self, state: State, act: Act) -> None:
        raise Refused("The community already has a charter; amend it instead.")

    def begin(self, act: Act) -> State:
        self.charter.check()
        seats = self.charter.seats
        state = State(act.entry, self.charter, act.author, [None] * seats, [False] * seats)
        state.address = self.address
        state.members[act.author] = Member("", act.time)
        if self.takes_seat:
            _seat(state, 0, act.author, act.time)
        return state


class Amend(Action, frozen=True):
    by = "organiser"
    charter: Charter

    def apply(self, state: State, act: Act) -> None:
        old, new = state.charter, self.charter
        new.check()
        require(
            (old.format, old.kind, old.scale, old.seats, old.privacy.unit)
            == (new.format, new.kind, new.scale, new.seats, new.privacy.unit),
            "The kind, the scale, the unit and the number of seats are fixed; create another community.",
        )
        revised = [name for name, settings in old.methods.items() if new.methods.get(name) != settings]
        for name in revised:
            state.revisions[name] = state.revisions.get(name, 0) + 1
        # Members contributed on the old terms, which are the only ones that their sum may be opened on.
        new_terms = (old.privacy, old.min_batch) != (new.privacy, new.min_batch)
        for round in state.rounds.values():
            if state.is_first_format:
                ends = new_terms
            else:
                ends = (new_terms or round.method in revised) and round.phase != "acknowledged"
            if ends and round.is_live:
                round.end("abandoned", act.time)
        state.charter = new


class Upgrade(Action, frozen=True):
    """Later entries follow the rules of `format`. Its shape is fixed, so that any version can read it."""

    by = "organiser"
    format: Count

    def apply(self, state: State, act: Act) -> None:
        require(self.format > state.charter.format, "The community has that format already.")
        if self.format > FORMAT_VERSION:  # not a refusal, after which the fold would go on and misread
            raise NotReady(needs_upgrade(self.format))
        state.charter = replace(state.charter, format=self.format)


class Resume(Action, frozen=True):
    """A restored host goes on. It admits that entries beyond its backup's `height` may have been lost."""

    by, since_format = "organiser", 2
    height: Count

    def apply(self, state: State, act: Act) -> None:
        require(self.height <= state.height, "The backup cannot be longer than the ledger.")
        state.resumptions[act.entry] = self.height


class Move(Action, frozen=True):
    by = "organiser"
    address: Address

    def apply(self, state: State, act: Act) -> None:
        state.address = self.address


class Invite(Action, frozen=True):
    by = "organiser"
    key: Key
    uses: Annotated[int, Meta(ge=1, le=limits.INVITE_USES)]
    expires: Count
    trustee: bool

    def apply(self, state: State, act: Act) -> None:
        require(self.key not in state.invitations, "That invite exists already; make a new one.")
        state.invitations[self.key] = Invitation(self.uses, self.expires, self.trustee, act.time)


class CancelInvite(Action, frozen=True):
    by = "organiser"
    key: Key

    def apply(self, state: State, act: Act) -> None:
        usable_invitation(state, self.key, act.time).uses = 0


class Join(Action, frozen=True):
    """`proof` is the invite's signature on the newcomer's key, so nobody else can reuse it."""

    by = "newcomer"
    invitation: Key
    proof: Signature
    name: Name

    def apply(self, state: State, act: Act) -> None:
        invitation = usable_invitation(state, self.invitation, act.time)
        require(
            is_signed(act.crypto, self.invitation, self.proof, "join", state.community + act.author),
            "The invite was not given to this member; ask the organiser for a new one.",
        )
        require(
            not invitation.trustee or None in state.seats,
            "Every trustee seat is taken; ask the organiser for an ordinary invite.",
        )
        invitation.uses -= 1
        state.members[act.author] = Member(self.name, act.time, self.invitation)
        state.last_join = act.time
        if invitation.trustee:
            _seat(state, state.seats.index(None), act.author, act.time)


class FillSeat(Action, frozen=True):
    by = "organiser"
    seat: Count
    member: Key

    def apply(self, state: State, act: Act) -> None:
        require(self.seat < len(state.seats), f"There is no such seat; choose 1 to {len(state.seats)}.")
        require(state.is_member(self.member), "A trustee must be a member; see the list of members.")
        require(self.member not in state.seats, "That member holds a seat already; choose another.")
        _seat(state, self.seat, self.member, act.time)


class Leave(Action, frozen=True):
    def apply(self, state: State, act: Act) -> None:
        require(act.author != state.organiser, "The organiser cannot leave; stop serving instead.")
        _remove(state, act.author, "left", act.time)


class Revoke(Action, frozen=True):
    by = "organiser"
    member: Key

    def apply(self, state: State, act: Act) -> None:
        require(state.is_member(self.member), "That member has gone already; see the list of members.")
        require(self.member != state.organiser, "The organiser cannot be revoked; choose another member.")
        _remove(state, self.member, "revoked", act.time)
        # They still hold the invite that they came by.
        if invitation := state.members[self.member].invitation:
            state.invitations[invitation].uses = 0
        for round in state.rounds.values():
            if round.phase == "open":
                round.leave_out(self.member)


def usable_invitation(state: State, key: bytes, time: float) -> Invitation:
    cure = "ask the organiser for a new one."
    require(key in state.invitations, f"The community does not know this invite; {cure}")
    invitation = state.invitations[key]
    require(invitation.uses > 0, f"The invite has been used up or cancelled; {cure}")
    require(time < invitation.expires, f"The invite has expired; {cure}")
    return invitation


def _seat(state: State, seat: int, member: bytes, time: int) -> None:
    _vacate(state, seat, time)
    state.replacements += state.used_seats[seat]
    state.seats[seat], state.used_seats[seat] = member, True


def _remove(state: State, member: bytes, standing: Literal["left", "revoked"], time: int) -> None:
    state.members[member].standing, state.members[member].removed = standing, state.height + 1
    if member in state.seats:
        _vacate(state, state.seats.index(member), time)
    state.proposals = {n: proposal for n, proposal in state.proposals.items() if proposal.member != member}
    for part in state.parts.values():
        part.forget(member)


def _vacate(state: State, seat: int, time: int) -> None:
    """A round goes on only if it has this trustee's share already."""
    holder, state.seats[seat] = state.seats[seat], None
    for round in state.rounds.values():
        if holder in round.trustees and round.phase != "released":
            round.unseated = True
            if round.is_live and (holder not in round.shares or state.is_first_format):
                round.end("abandoned", time)


ACTIONS = (Found, Amend, Upgrade, Resume, Move, Invite, CancelInvite, Join, FillSeat, Leave, Revoke)
