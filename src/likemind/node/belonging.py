"""Joining, agreeing to terms, turning methods on and off, and leaving."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from likemind.community.charter import Charter, Settings
from likemind.errors import BadInput, NotReady, Refused, Unreachable
from likemind.limits.community import NAME_LENGTH
from likemind.node.home import Consent, Membership, Servers
from likemind.node.methods import method_class, runnable
from likemind.node.syncing import Syncing

if TYPE_CHECKING:
    from likemind.node.terms import Offer

Confirm = Callable[["Offer"], bool]


class Belonging(Syncing):
    """Where a call takes `confirm`, it shows it the terms first. Without it, the call itself is consent."""

    def join(
        self,
        invite: str,
        *,
        name: str = "",
        share: Iterable[str] | Mapping[str, Settings] = (),
        address: str | None = None,
        ledger: str | None = None,
        ipfs: str | None = None,
        confirm: Confirm | None = None,
    ) -> Offer:
        """Check the community's history, pin its terms and fetch its model. This never contributes."""
        from likemind.community.invites import InviteCode
        from likemind.node.backends import newcomer

        code = InviteCode.parse(invite)
        if len(name) > NAME_LENGTH or not name.isprintable():
            raise BadInput(f"That name cannot be used; give at most {NAME_LENGTH} printable characters.")
        wanted = share if isinstance(share, Mapping) else {method: {} for method in share}
        for method in wanted:
            runnable(method)
        with self._only_sync():
            if (current := self.home.membership) is None:
                draft = newcomer(code, address, Servers(ledger, ipfs), self.clock())
                try:
                    self._apply(draft, name, wanted, confirm)
                finally:
                    if self.home.membership is None:
                        self._drop_commons(code.community)
            elif current.community != code.community or current.leaving:
                raise BadInput(
                    "This home is in a community already; run `likemind leave`, or use another `--home`."
                )
        # Joining again finishes what an interruption left undone, and is no occasion to contribute.
        if current is None or current.invite:
            self.sync(address=address)
        for method in wanted if current else ():
            self.share(method, wanted[method], confirm)
        return self.terms()

    def terms(self) -> Offer:
        """The terms as this node last saw them, with what has changed since the member agreed."""
        with self.party():
            return self._current_offer()[0]

    def agree(self, confirm: Confirm | None = None) -> Offer:
        """Accept changed terms, and so share again."""
        with self.party() as party:
            with suppress(Unreachable):
                party.follow()
            terms, (shown, sharing) = party.state.terms, self._current_offer()
            if shown.changes:
                _ask(confirm, shown)
                with self.home.database.transaction():  # the member may have turned one off meanwhile
                    still_on = {m: sharing.get(m, old) for m, old in self.home.joined.sharing.items()}
                    self.home.change(terms=terms, unagreed=(), sharing=still_on)
        return shown

    def share(self, method: str, options: Settings | None = None, confirm: Confirm | None = None) -> Offer:
        """Turn on an opt-in method. It first discloses something at the next sync."""
        from likemind.node.terms import offer

        runnable(method)
        with self.party() as party:
            if method not in party.state.charter.methods:
                with suppress(Unreachable):
                    party.follow()
                    party.read()
            earlier = self.home.joined.sharing.get(method)
            chosen = {**(earlier.options if earlier else {}), **(options or {})}
            consent = _consent(party.state.charter, method, chosen)
            shown = offer(party.state, self.home.joined.servers, {method: consent}, False, [])
            _ask(confirm, shown)
            with self.home.database.transaction():
                self.home.change(sharing={**self.home.joined.sharing, method: consent})
        return shown

    def unshare(self, method: str) -> None:
        """Turn a method off. The next sync withdraws what can be withdrawn."""
        method_class(method)
        with self.party() as party, self.home.database.transaction():
            party.discard(method)
            self.home.change(sharing={m: c for m, c in self.home.joined.sharing.items() if m != method})

    def leave(self, force: bool = False) -> bool:
        """Sharing stops at once; ratings and spent budget stay. Returns whether the leaving is complete.

        If the host is away, the next sync completes it. `force` completes it without the host.
        """
        with self.party() as party:
            if party.organises:
                raise Refused(
                    "The organiser cannot leave, as the community lives in this home; stop serving instead."
                )
        self.home.change(leaving=True)
        with self._only_sync():
            if self.home.membership and force:
                self._forget_community()
            elif self.home.membership:
                with suppress(Unreachable):
                    self._finish_leaving()
        return self.home.membership is None

    def _apply(
        self, draft: Membership, name: str, wanted: Mapping[str, Settings], confirm: Confirm | None
    ) -> None:
        """Store the membership and queue the joining entry together, so that a sync can finish the job."""
        from likemind.community.keys import Signer
        from likemind.community.membership import Join, usable_invitation
        from likemind.node.terms import offer

        with self.party(draft) as party:
            party.follow()
            state, inviter = party.state, Signer(draft.invite)
            as_trustee = usable_invitation(state, inviter.public, state.time).trustee
            sharing = {method: _consent(state.charter, method, options) for method, options in wanted.items()}
            _ask(confirm, offer(state, draft.servers, sharing, as_trustee, []))
            terms = state.terms
            if as_trustee and None in state.seats:  # their own seat is no replacement to them
                terms = replace(
                    terms, replacements=terms.replacements + state.used_seats[state.seats.index(None)]
                )
            with self.home.database.transaction():
                self.home.remember("membership", replace(draft, terms=terms, sharing=sharing))
                party.queue(Join(inviter.public, inviter.sign("join", state.community + party.key), name))

    def _current_offer(self) -> tuple[Offer, dict[str, Consent]]:
        from likemind.node.terms import offer

        membership = self.home.joined
        state = self.commons_of(membership.community).replica.state
        agreed = {m: consent for m, consent in membership.sharing.items() if m in state.charter.methods}
        sharing = {m: _consent(state.charter, m, consent.options) for m, consent in agreed.items()}
        changes = state.terms.weakenings(membership.terms)
        changes += [
            f"the settings of {m} changed" for m in sharing if sharing[m].settings != agreed[m].settings
        ]
        return offer(state, membership.servers, sharing, False, changes), sharing


def _consent(charter: Charter, method: str, options: Settings) -> Consent:
    kind = method_class(method)
    if method not in charter.methods:
        raise BadInput(
            f"The community does not allow {method}; the organiser can `likemind amend --allow {method}`."
        )
    settings = charter.methods[method]
    kind.settings(settings)  # the organiser's values are untrusted
    return Consent(settings, kind.options(settings, options))


def _ask(confirm: Confirm | None, shown: Offer) -> None:
    if confirm and not confirm(shown):
        raise NotReady("You did not agree, so nothing was changed; answer yes, or pass `--yes`, to go ahead.")
