"""A node's duties in each sync: entering the overlay, issuing and checking hash functions, exchanging."""

import hmac
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import lru_cache

import numpy as np

from likemind.database import Database
from likemind.device.device import Device
from likemind.device.home import Consent, Home, Membership
from likemind.device.session import LedgerSession
from likemind.errors import Missing, NotReady, Step, Unreachable, Untrustworthy
from likemind.limits import DAY
from likemind.methods.model.model import Model, stored_model
from likemind.methods.neighbours import schemas
from likemind.methods.neighbours.background import exchanging
from likemind.methods.neighbours.entries import EnterOverlay, HashFunction, HashTables, PublishFunctions
from likemind.methods.neighbours.exchange import Exchange, due_proposals, due_records
from likemind.methods.neighbours.functions import due_functions
from likemind.methods.neighbours.overlay.facade import Overlay
from likemind.methods.neighbours.overlay.keys import Roster, public_key
from likemind.methods.neighbours.overlay.post import take_messages
from likemind.methods.neighbours.proposals import post_arrivals
from likemind.methods.neighbours.settings import NAME, NeighboursSettings
from likemind.methods.neighbours.sharing import Contact, Sharing
from likemind.methods.spaces import CentredRatings, Space, TasteSpace, checked_basis
from likemind.protocol.charter import changed_settings
from likemind.protocol.invites import is_loopback, split_address
from likemind.protocol.state import State
from likemind.protocol.wire import cid_of


def enter(session: LedgerSession) -> bool:
    """Post this member's overlay key unless the ledger has it. True if it was queued."""
    if session.key in session.state.part(HashTables).overlay_keys:
        return False
    session.queue(EnterOverlay(public_key(_secret(session.signer.secret))), method=NAME)
    return True


def roster_of(state: State) -> Roster:
    """The host takes UDP datagrams at the host name and port of its HTTPS address."""
    keys = state.part(HashTables).overlay_keys
    if state.organiser not in keys:
        raise NotReady(t"The host has not opened the overlay; the organiser should {Step('serve')}.")
    host = keys[state.organiser]
    return Roster(host, {**dict.fromkeys(keys.values()), host: split_address(state.address, 443)})


@contextmanager
def overlay_of(home: Home, state: State, serving: bool) -> Iterator[Overlay]:
    """With `serving`, the host keeps the directory and any other member relays."""
    membership, roster = home.joined, roster_of(state)
    secret = _secret(membership.secret)
    listen = ("127.0.0.1" if is_loopback(state.address) else "0.0.0.0", 0)
    if serving and membership.hosting:
        listen = split_address(membership.hosting.listen)
    with (
        overlay_database(home, membership) as database,
        Overlay(secret, membership.community, roster, database, listen, serving) as overlay,
    ):
        yield overlay


def overlay_database(home: Home, membership: Membership) -> closing[Database]:
    """It lies with the community's public data, so leaving removes it and backups leave it out."""
    folder = home.community_folder(membership.community)
    folder.mkdir(mode=0o700, exist_ok=True)
    return closing(Database(folder / "overlay.db"))


def _secret(member_secret: bytes) -> bytes:
    return hmac.digest(member_secret, b"likemind overlay key", "sha256")


def issue_functions(
    session: LedgerSession,
    settings: NeighboursSettings,
    random: np.random.Generator,
    regardless: bool = False,
) -> list[HashFunction]:
    """Queue those that are due. Members get a day to follow each refresh before the next."""
    state, part = session.state, session.state.part(HashTables)
    complete = len(part.functions) == settings.tables
    if complete and not regardless and session.clock() < part.refreshed + DAY:
        return []
    on_ratings = CentredRatings(state.catalogue_size), None, None
    found = on_ratings if settings.space == "ratings" else _publishable(stored_model(session.public))
    if found is None or not state.catalogue_size:
        return []
    space, blob, cid = found
    members = len(part.overlay_keys)
    due = due_functions(part.functions, part.issued, settings, members, space, cid, random, regardless)
    if due or not complete:
        session.queue(PublishFunctions(tuple(due), settings.tables), [blob] if blob else [])
    return due


def usable_functions(session: LedgerSession, settings: NeighboursSettings) -> dict[HashFunction, Space]:
    """Those that reveal no more than the charter says, each with its space."""
    state, database = session.state, session.public.database
    database.ensure(schemas.BASES)
    bases = state.part(HashTables).live_blobs() if settings.space == "taste" else set()
    spaces: dict[str | None, Space | None] = {cid: _checked_space(session, cid) for cid in bases}
    dead = [row for row in database.rows("SELECT cid FROM neighbours_bases") if row[0] not in bases]
    database.run_many("DELETE FROM neighbours_bases WHERE cid = ?", dead)
    most_bits, usable = settings.bits_among(len(state.members)), {}
    for table, function in state.part(HashTables).functions.items():
        on_ratings = settings.space == "ratings" and function.basis is None
        space = CentredRatings(function.dimension) if on_ratings else spaces.get(function.basis)
        if (
            space
            and space.dimension == function.dimension
            and function.bits <= most_bits
            and table < settings.tables
        ):
            usable[function] = space
    return usable


def _checked_space(session: LedgerSession, cid: str) -> TasteSpace | None:
    """A basis counts once it has agreed with this node's own model, even after the model moves on."""
    public, space = session.public, None
    for recipe, blob in public.database.rows("SELECT recipe, basis FROM neighbours_bases WHERE cid = ?", cid):
        if blob or recipe == public.recipe:
            return TasteSpace.decode(blob) if blob else None
    if (own := TasteSpace.of(stored_model(public))) is None:
        return None
    try:
        space = checked_basis(session, cid, own)
    except Missing, Unreachable:  # the other functions go on, and this one is tried again
        return None
    except Untrustworthy as error:
        session.problems.append(f"Some hash functions are left out. {error}")
    public.database.run(
        "REPLACE INTO neighbours_bases VALUES (?, ?, ?)", cid, public.recipe, space and space.encode()
    )
    return space


@lru_cache(maxsize=1)
def _publishable(model: Model) -> tuple[Space, bytes, str] | None:
    """Remembered, since a serving host asks every second."""
    space = TasteSpace.of(model)
    if space is None:
        return None
    blob = space.encode()
    return space, blob, cid_of(blob)


class Duties:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._sharing: Sharing | None = None
        self._standing: ExitStack | None = None
        self._in_background = False
        self._overlay: Overlay | None = None
        self._roster: Roster | None = None
        self._finished: LedgerSession | None = None

    def organise(self, session: LedgerSession) -> None:
        if enter(session):
            return
        if due := self.issue(session):
            session.notes.append(f"Published {len(due)} hash functions for neighbours.")
        home = self._device.home
        with overlay_database(home, home.joined) as database, take_messages(database) as messages:
            post_arrivals(session, messages)
        if self._device.is_paused(NAME):  # members need the host's overlay, whatever its own consent
            self.sync(session, None)

    def issue(self, session: LedgerSession, regardless: bool = False) -> list[HashFunction]:
        settings = changed_settings(NAME, NeighboursSettings(), session.state.charter.methods[NAME])
        return issue_functions(session, settings, np.random.default_rng(secrets.randbits(128)), regardless)

    def sync(self, session: LedgerSession, consent: Consent | None) -> None:
        """Does its work once for each `session`, however many passes the sync makes."""
        if self._finished is session:
            return
        if self._sharing is None or not self._sharing.holds():
            self._sharing = Sharing(self._device, consent)
        sharing, standing = self._sharing, self._standing
        if consent and enter(session):
            if not standing:
                # Relays admit a key only after their own next sync.
                self._finished = session
                session.notes.append("Entered the overlay; sync again in half a minute to find neighbours.")
            return
        self._finished = session
        sharing.plan(usable_functions(session, sharing.settings) if sharing.options.tips else {})
        if NAME not in session.state.charter.methods:  # the overlay has closed, and its records expire
            return
        has_buckets = any(alias.current for alias in sharing.aliases.all())
        has_work = has_buckets or due_records(sharing, early=True) or due_proposals(sharing)
        try:
            if standing and (consent or session.organises or has_work):
                self._stand(standing, sharing, session)
            if has_work and not self._in_background:
                with self.exchange(sharing, session.state) as exchange:
                    session.notes += exchange.do_everything()
        except NotReady as error:
            if not (contact := sharing.contact) or contact.reason != str(error):
                sharing.contact = Contact(reason=str(error))
            if not standing:
                session.notes.append(str(error))

    def carry_on(self) -> list[str]:
        """What a sync does for this method, on the ledger as last seen: members need no host to meet."""
        with self._device.session() as session:
            if session.key in session.state.part(HashTables).overlay_keys and not self._device.is_paused(
                NAME
            ):
                self.sync(session, self._device.consent(NAME))
        return session.notes

    @contextmanager
    def exchange(self, sharing: Sharing, state: State) -> Iterator[Exchange]:
        """Raises `NotReady` if too few relays are online."""
        with ExitStack() as stack:
            overlay = self._overlay or stack.enter_context(
                overlay_of(self._device.home, state, serving=False)
            )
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

    def _stand(self, standing: ExitStack, sharing: Sharing, session: LedgerSession) -> None:
        roster = roster_of(session.state)
        if self._overlay is None:
            serving = session.organises or sharing.options.relay
            self._overlay = standing.enter_context(overlay_of(self._device.home, session.state, serving))
            if self._in_background:
                standing.enter_context(exchanging(sharing, self._overlay, roster.host))
        elif roster != self._roster:
            self._overlay.set_roster(roster)
        self._roster = roster
