"""A node's way into the overlay: its key, the roster from the ledger, and where it listens."""

import hmac
from collections.abc import Iterator
from contextlib import closing, contextmanager

from likemind.community.hashing import EnterOverlay
from likemind.community.state import State
from likemind.database import Database
from likemind.errors import NotReady
from likemind.link.addresses import is_loopback, split_address
from likemind.methods.neighbours.settings import METHOD
from likemind.node.home import Home, Membership
from likemind.overlay import Overlay, Roster, public_key
from likemind.roles.party import Party


def enter(party: Party) -> bool:
    """Post this member's overlay key unless the ledger has it. True if it was queued."""
    if party.key in party.state.hashing.overlay_keys:
        return False
    party.queue(EnterOverlay(public_key(_secret(party.signer.secret))), method=METHOD)
    return True


def roster_of(state: State) -> Roster:
    """The host takes UDP datagrams at the host name and port of its HTTPS address."""
    keys = state.hashing.overlay_keys
    if state.organiser not in keys:
        raise NotReady("The host has not opened the overlay; the organiser should run `likemind serve`.")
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
    folder = home.commons_folder(membership.community)
    folder.mkdir(mode=0o700, exist_ok=True)
    return closing(Database(folder / "overlay.db"))


def _secret(member_secret: bytes) -> bytes:
    return hmac.digest(member_secret, b"likemind overlay key", "sha256")
