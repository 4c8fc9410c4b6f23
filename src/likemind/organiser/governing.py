"""The organiser's say over members, terms and rounds."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from likemind import limits
from likemind.device.device import Calls
from likemind.errors import BadInput, NotReady, Parameter, Step
from likemind.member.sync import Syncing
from likemind.methods.model.method import next_round
from likemind.methods.registry import allowed_methods, opt_in_class
from likemind.protocol.charter import Settings
from likemind.protocol.crypto import Signer
from likemind.protocol.entries import Action
from likemind.protocol.invites import InviteCode, public_url, web_url
from likemind.protocol.membership import Amend, CancelInvite, FillSeat, Invite, Move, Revoke
from likemind.protocol.rounds import AbandonRound, CloseRound
from likemind.protocol.state import MAIN_TOPIC, Round, State

INVITE_DAYS = 30
SHORTEST_ID = 4


class Governing(Calls):
    def invite(self, uses: int = 1, *, trustee: bool = False, days: float = INVITE_DAYS) -> str:
        """A string that lets `uses` people join. With `trustee`, each of them takes an empty seat."""

        if not 1 <= uses <= limits.INVITE_USES:
            raise BadInput(f"An invite cannot have {uses} uses; choose 1 to {limits.INVITE_USES:,}.")
        if not 0 < days <= limits.INVITE_DAYS:
            raise BadInput(f"An invite cannot last {days:g} days; choose up to {limits.INVITE_DAYS:,}.")
        with self.device.organising() as session:
            if trustee and None not in session.state.seats:
                raise BadInput(
                    t"Every trustee seat is taken; to replace a trustee, {Step('replace-trustee')}."
                )
            key, own = Signer(session.crypto), self.home.joined
            expires = int((session.now if own.chain else session.clock()) + days * limits.DAY)
            session.ledger.open_invite(key, uses, expires)
            session.post(Invite(key.public, uses, expires, trustee))
            address, on_ipfs = session.state.address if own.pin else "", own.servers.ipfs is not None
            proxy = session.state.charter.proxy
            return str(InviteCode(address, own.community, own.pin, key.secret, own.chain, on_ipfs, proxy))

    def invite_link(self, invite: str) -> str | None:
        """The link that opens the invite in a browser, if the charter names an app and a proxy."""
        code = InviteCode.parse(invite)
        with self.device.session() as session:
            app = session.state.charter.app
        return code.link(app) if app and code.proxy and not (code.chain or code.ipfs) else None

    def cancel_invite(self, invite: str) -> None:

        with self.device.organising() as session:
            session.post(CancelInvite(session.crypto.signing_key(InviteCode.parse(invite).secret)))

    def revoke(self, member: str, abandon: bool = False) -> str:
        """Shut out the member with this id or name, and cancel the invite that they came by.

        Revoking a trustee ends the rounds under way: if one has contributions, that needs `abandon`.
        """

        with self.device.organising() as session:
            key = find_member(session.state, member)
            if not abandon:
                session.spare_rounds(Revoke(key))
            session.post(Revoke(key))
            label = session.state.label(key)
        Syncing(self.device).sync()
        return label

    def amend(
        self,
        *,
        name: str | None = None,
        epsilon: float | None = None,
        delta: float | None = None,
        min_batch: int | None = None,
        allow: Iterable[str] | Mapping[str, Settings] = (),
        disallow: Iterable[str] = (),
        address: str | None = None,
        proxy: str | None = None,
        app: str | None = None,
        trustee: str | None = None,
        replacing: str | None = None,
        abandon: bool = False,
    ) -> None:
        """Change the charter, the host's address or a seat. `trustee` takes an empty seat, or `replacing`'s.

        `proxy` is where browsers reach the host, and `app` where they get the code. '' removes either.
        New privacy terms or trustees end the rounds under way, and a method's withdrawal or new settings
        end its own: if one has contributions, that needs `abandon`.
        """

        with self.device.organising() as session:
            state, old = session.state, session.state.charter
            methods = {**old.methods, **allowed_methods(allow, old.methods)}
            for method in disallow:
                opt_in_class(method)
                methods.pop(method, None)
            privacy = replace(old.privacy, **_given(epsilon=epsilon, delta=delta))
            charter = replace(old, privacy=privacy, methods=methods, **_given(name=name, min_batch=min_batch))
            charter = replace(charter, **_given(proxy=proxy and web_url(proxy), app=app and web_url(app)))
            charter.check()
            actions: list[Action] = [Amend(charter)] if charter != old else []
            if address and public_url(address) != state.address:
                actions.append(Move(public_url(address)))
            chosen = [find_member(state, trustee)] if trustee else []
            actions[:0] = [FillSeat(_seat_to_fill(state, replacing), key) for key in chosen]
            if not actions:
                raise BadInput("That changes nothing; give a new name, term, method, address or trustee.")
            if not abandon:
                session.spare_rounds(*actions)
            for action in actions:
                session.post(action)
            if self.device.unaccepted(chosen):  # to choose a trustee is to accept them
                self.home.change(trustees=(*self.home.joined.trustees, *chosen))
        Syncing(self.device).sync()

    def open_round(self) -> None:
        """Open a round now, even after a sum was set aside. One that is under way is left alone."""

        with self.device.organising() as session:
            if session.state.live_round(MAIN_TOPIC) is None:
                session.post(next_round(session))
        Syncing(self.device).sync()

    def close_round(self, round: int | None = None) -> None:
        """Close the round with this number, or else the model's, if it has its minimum batch."""

        with self.device.organising() as session:
            id = _round_under_way(session.state, round).id
        Syncing(self.device).sync()
        with self.device.organising() as session:
            named = session.state.rounds[id]
            if named.phase == "keys":
                raise NotReady(t"Round {named.number} still awaits its trustees' keys; {Step('rounds')}.")
            if named.phase in ("open", "abandoned"):
                session.post(CloseRound(id))
        Syncing(self.device).sync()

    def abandon_round(self, round: int | None = None) -> None:
        """End the round with this number, or else the model's, without a sum.

        Its members must contribute again, and have their budget back once the trustees have synced.
        """

        with self.device.organising() as session:
            session.post(AbandonRound(_round_under_way(session.state, round).id))
        Syncing(self.device).sync()


def find_member(state: State, text: str) -> bytes:
    """An id wins over a name, since a member could name themselves after another's id."""
    wanted, members = text.strip().casefold(), state.active_members()
    found = [key for key in members if len(wanted) >= SHORTEST_ID and key.hex().startswith(wanted)]
    found = found or [key for key in members if wanted and state.members[key].name.casefold() == wanted]
    if not found:
        raise BadInput(t"No member has the id or name `{text[:80]}`; {Step('members')}.")
    if len(found) > 1:
        raise BadInput(f"`{text}` could be {' or '.join(map(state.label, found[:5]))}; give the id.")
    return found[0]


def _given(**values: object) -> dict[str, object]:
    return {name: value for name, value in values.items() if value is not None}


def _seat_to_fill(state: State, replacing: str | None) -> int:
    holder = find_member(state, replacing) if replacing else None
    if holder not in state.seats:
        cause = f"`{replacing}` holds no seat" if replacing else "No seat is empty"
        raise BadInput(t"{cause}; {Step('members')}, and name a trustee with {Parameter('replacing')}.")
    return state.seats.index(holder)


def _round_under_way(state: State, number: int | None) -> Round:
    for round in state.rounds.values():
        if round.is_live and (round.topic == MAIN_TOPIC if number is None else round.number == number):
            return round
    if number is None:
        raise NotReady(t"No round is under way; {Step('status')} for what is awaited.")
    raise NotReady(t"Round {number} is not under way; {Step('rounds')}.")
