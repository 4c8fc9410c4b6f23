"""The organiser's say over members, terms and rounds."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from msgspec.structs import replace

from likemind.community.charter import Settings
from likemind.errors import BadInput, NotReady
from likemind.limits import community as limits
from likemind.limits.units import DAY
from likemind.node.curating import Curating
from likemind.node.methods import allowed_methods, method_class

if TYPE_CHECKING:
    from likemind.community.rounds import Round
    from likemind.community.state import State

INVITE_DAYS = 30
SHORTEST_ID = 4


class Governing(Curating):
    def invite(self, uses: int = 1, *, trustee: bool = False, days: float = INVITE_DAYS) -> str:
        """A string that lets `uses` people join. With `trustee`, each of them takes an empty seat."""
        from likemind.node.backends import issue_invite

        if not 1 <= uses <= limits.INVITE_USES:
            raise BadInput(f"An invite cannot have {uses} uses; choose 1 to {limits.INVITE_USES:,}.")
        if not 0 < days <= limits.INVITE_DAYS:
            raise BadInput(f"An invite cannot last {days:g} days; choose up to {limits.INVITE_DAYS:,}.")
        with self._organising() as party:
            if trustee and None not in party.state.seats:
                raise BadInput(
                    "Every trustee seat is taken; to replace a trustee, run `likemind amend --trustee`."
                )
            expires = int(max(self.clock(), party.state.time) + days * DAY)
            return str(issue_invite(self.home.joined, party, uses, expires, trustee))

    def cancel_invite(self, invite: str) -> None:
        from likemind.community.invites import InviteCode
        from likemind.community.keys import Signer
        from likemind.community.membership import CancelInvite

        with self._organising() as party:
            party.post(CancelInvite(Signer(InviteCode.parse(invite).secret).public))

    def revoke(self, member: str) -> str:
        """Shut out the member with this id or name, and cancel the invite that they came by."""
        from likemind.community.membership import Revoke

        with self._organising() as party:
            key = find_member(party.state, member)
            party.post(Revoke(key))
            label = party.state.label(key)
        self.sync()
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
        trustee: str | None = None,
        replacing: str | None = None,
        abandon: bool = False,
    ) -> None:
        """Change the charter, the host's address or a seat. `trustee` takes an empty seat, or `replacing`'s.

        New privacy terms or trustees end the rounds under way. If members have already paid into one,
        that needs `abandon`.
        """
        from likemind.community.action import Action
        from likemind.community.membership import Amend, FillSeat, Move
        from likemind.link.addresses import public_url

        with self._organising() as party:
            state, old = party.state, party.state.charter
            methods = {**old.methods, **allowed_methods(allow, old.methods)}
            for method in disallow:
                method_class(method)
                methods.pop(method, None)
            privacy = replace(old.privacy, **_given(epsilon=epsilon, delta=delta))
            charter = replace(old, privacy=privacy, methods=methods, **_given(name=name, min_batch=min_batch))
            charter.check()
            actions: list[Action] = [Amend(charter)] if charter != old else []
            if address and public_url(address) != state.address:
                actions.append(Move(public_url(address)))
            if trustee:
                actions.insert(0, FillSeat(_seat_to_fill(state, replacing), find_member(state, trustee)))
            if not actions:
                raise BadInput("That changes nothing; see `likemind amend --help` for what can be amended.")
            if not abandon and (trustee or (privacy, charter.min_batch) != (old.privacy, old.min_batch)):
                _spare_contributions(state)
            for action in actions:
                party.post(action)
        self.sync()

    def open_round(self) -> None:
        """Open a round now, even after a sum was set aside. One that is under way is left alone."""
        from likemind.community.rounds import MODEL
        from likemind.roles.host import next_round

        with self._organising() as party:
            if party.state.live_round(MODEL) is None:
                party.post(next_round(party))
        self.sync()

    def close_round(self) -> None:
        """Close the round now, if it has its minimum batch."""
        from likemind.community.rounds import CloseRound

        self.sync()
        with self._organising() as party:
            round = _round_under_way(party.state)
            if round.phase == "keys":
                raise NotReady(
                    f"Round {round.number} still awaits its trustees' keys; see `likemind round status`."
                )
            if round.phase == "open":
                party.post(CloseRound(round.id))
        self.sync()

    def abandon_round(self) -> None:
        """Give up the round. The budget that members paid into it stays spent."""
        from likemind.community.rounds import AbandonRound

        with self._organising() as party:
            party.post(AbandonRound(_round_under_way(party.state).id))
        self.sync()


def find_member(state: State, text: str) -> bytes:
    """An id wins over a name, since a member could name themselves after another's id."""
    wanted, members = text.strip().casefold(), state.active_members()
    found = [key for key in members if len(wanted) >= SHORTEST_ID and key.hex().startswith(wanted)]
    found = found or [key for key in members if wanted and state.members[key].name.casefold() == wanted]
    if not found:
        raise BadInput(f"No member has the id or name `{text[:80]}`; see `likemind members`.")
    if len(found) > 1:
        raise BadInput(f"`{text}` could be {' or '.join(map(state.label, found[:5]))}; give the id.")
    return found[0]


def _given(**values: object) -> dict[str, object]:
    return {name: value for name, value in values.items() if value is not None}


def _seat_to_fill(state: State, replacing: str | None) -> int:
    holder = find_member(state, replacing) if replacing else None
    if holder not in state.seats:
        cause = f"`{replacing}` holds no seat" if replacing else "No seat is empty"
        raise BadInput(f"{cause}; name one of the trustees in `likemind members` with `--replacing`.")
    return state.seats.index(holder)


def _spare_contributions(state: State) -> None:
    for round in state.rounds.values():
        if round.contributions:
            raise NotReady(
                f"That would end round {round.number} and waste the budget of its {len(round.contributions)} "
                "contributions; let it finish first, or pass `--abandon`."
            )


def _round_under_way(state: State) -> Round:
    from likemind.community.rounds import MODEL

    if (round := state.live_round(MODEL)) is None:
        raise NotReady("No round is under way; `likemind status` says what it is waiting for.")
    return round
