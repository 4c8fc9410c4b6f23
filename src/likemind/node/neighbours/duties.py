"""A node's duties to `neighbours` in each sync, and the overlay that it keeps open while it serves."""

import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from likemind.community.hashing import HashFunction
from likemind.community.state import State
from likemind.errors import NotReady
from likemind.methods.neighbours.settings import METHOD, Settings, checked
from likemind.node.base import NodeBase
from likemind.node.home import Consent
from likemind.node.neighbours.access import enter, overlay_database, overlay_of, roster_of
from likemind.node.neighbours.background import exchanging
from likemind.node.neighbours.exchange import Exchange, due_proposals, due_records
from likemind.node.neighbours.functions import issue_functions, usable_functions
from likemind.node.neighbours.proposals import post_arrivals
from likemind.node.neighbours.sharing import Contact, Sharing
from likemind.overlay import Overlay, Roster, take_messages
from likemind.roles.party import Party


class Duties:
    def __init__(self, node: NodeBase) -> None:
        self._node = node
        self._sharing: Sharing | None = None
        self._standing: ExitStack | None = None
        self._in_background = False
        self._overlay: Overlay | None = None
        self._roster: Roster | None = None
        self._finished: Party | None = None

    def organise(self, party: Party) -> None:
        if enter(party):
            return
        if due := self.issue(party):
            party.notes.append(f"Published {len(due)} hash functions for neighbours.")
        home = self._node.home
        with overlay_database(home, home.joined) as database, take_messages(database) as messages:
            post_arrivals(party, messages)
        if self._node.is_paused(METHOD):  # members need the host's overlay, whatever its own consent
            self.sync(party, None)

    def issue(self, party: Party, regardless: bool = False) -> list[HashFunction]:
        settings = checked(Settings, party.state.charter.methods[METHOD])
        return issue_functions(party, settings, np.random.default_rng(secrets.randbits(128)), regardless)

    def sync(self, party: Party, consent: Consent | None) -> None:
        """Does its work once for each `party`, however many passes the sync makes."""
        if self._finished is party:
            return
        if self._sharing is None or not self._sharing.holds():
            self._sharing = Sharing(self._node, consent)
        sharing, standing = self._sharing, self._standing
        if consent and enter(party):
            if not standing:
                # Relays admit a key only after their own next sync.
                self._finished = party
                party.notes.append("Entered the overlay; sync again in half a minute to find neighbours.")
            return
        self._finished = party
        sharing.plan(usable_functions(party, sharing.settings) if sharing.options.tips else {})
        if METHOD not in party.state.charter.methods:  # the overlay has closed, and its records expire
            return
        has_buckets = any(alias.current for alias in sharing.aliases.all())
        has_work = has_buckets or due_records(sharing, early=True) or due_proposals(sharing)
        try:
            if standing and (consent or party.organises or has_work):
                self._stand(standing, sharing, party)
            if has_work and not self._in_background:
                with self.exchange(sharing, party.state) as exchange:
                    party.notes += exchange.do_everything()
        except NotReady as error:
            if not (contact := sharing.contact) or contact.reason != str(error):
                sharing.contact = Contact(reason=str(error))
            if not standing:
                party.notes.append(str(error))

    @contextmanager
    def exchange(self, sharing: Sharing, state: State) -> Iterator[Exchange]:
        """Raises `NotReady` if too few relays are online."""
        with ExitStack() as stack:
            overlay = self._overlay or stack.enter_context(overlay_of(self._node.home, state, serving=False))
            exchange = Exchange(sharing, overlay, roster_of(state).host)
            if reason := exchange.take_bearings():
                raise NotReady(reason)
            yield exchange

    @contextmanager
    def standing(self, in_background: bool) -> Iterator[None]:
        """Keep the overlay open from the next sync on. Unless `in_background`, syncs do the exchange."""
        with ExitStack() as self._standing:
            self._in_background = in_background
            try:
                yield
            finally:
                self._standing, self._overlay, self._in_background = None, None, False

    def _stand(self, standing: ExitStack, sharing: Sharing, party: Party) -> None:
        roster = roster_of(party.state)
        if self._overlay is None:
            serving = party.organises or sharing.options.relay
            self._overlay = standing.enter_context(overlay_of(self._node.home, party.state, serving))
            if self._in_background:
                standing.enter_context(exchanging(sharing, self._overlay, roster.host))
        elif roster != self._roster:
            self._overlay.set_roster(roster)
        self._roster = roster
