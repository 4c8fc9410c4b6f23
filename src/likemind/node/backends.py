"""Picks the ledger and the blob store that a membership uses."""

import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

from likemind.blobs.files import FileBlobs
from likemind.blobs.http import HttpBlobs
from likemind.blobs.port import Blobs
from likemind.community.charter import Charter
from likemind.community.entries import entry_hash, sign_entry
from likemind.community.invites import InviteCode
from likemind.community.keys import Signer
from likemind.community.membership import Found, Invite
from likemind.ledger.http import HttpLedger
from likemind.ledger.port import Ledger
from likemind.ledger.sqlite import SqliteLedger
from likemind.link.addresses import listen_on, public_url, split_address
from likemind.link.certificates import fetch_certificate, new_certificate, pin_of
from likemind.link.client import HostClient
from likemind.link.passes import make_pass
from likemind.node.home import Hosting, Membership, Servers
from likemind.roles.commons import Commons
from likemind.roles.party import Party

Clock = Callable[[], float]


@contextmanager
def connect(membership: Membership, commons: Commons, clock: Clock) -> Iterator[tuple[Ledger, Blobs]]:
    """Nothing is sent until a port is used."""
    if membership.hosting:
        with closing(FileBlobs(commons.folder / "blobs", clock)) as blobs:
            yield SqliteLedger(commons.replica, clock), blobs
    else:
        with closing(host_client(membership)) as client:
            yield HttpLedger(client), HttpBlobs(client)


def host_client(membership: Membership) -> HostClient:
    pin = pin_of(membership.certificate)
    secrets = filter(None, (membership.secret, membership.invite))
    passes = [make_pass(Signer(secret), membership.community, pin) for secret in secrets]
    return HostClient(membership.addresses, membership.certificate, passes)


@contextmanager
def host_ports(
    membership: Membership, commons: Commons, clock: Clock, listener: socket.socket | None
) -> Iterator[str | None]:
    """Answer members, if this node hosts anything. Yields the address that it listens on."""
    from likemind.link.server import running
    from likemind.roles.gateway import Gateway

    if membership.hosting is None:
        yield None
        return
    with ExitStack() as stack:
        listener = stack.enter_context(listener or listen_on(membership.hosting.listen))
        tls = commons.folder / "host.pem"
        tls.touch(mode=0o600)
        tls.write_text(membership.hosting.tls_key + membership.certificate)
        # The server's thread has a replica of its own.
        replica = stack.enter_context(closing(commons.open_replica()))
        blobs = stack.enter_context(closing(FileBlobs(commons.folder / "blobs", clock)))
        ledger, pin = SqliteLedger(replica, clock), pin_of(membership.certificate)
        app = Gateway(lambda: replica.state, ledger, blobs, pin, clock).app
        yield stack.enter_context(running(app, listener, tls))


def founder(
    charter: Charter, takes_seat: bool, listen: str, address: str | None, servers: Servers, now: float
) -> tuple[Membership, bytes]:
    """The organiser's membership, and the first entry for its ledger."""
    split_address(listen)
    signer, (certificate, tls_key) = Signer(), new_certificate()
    entry = sign_entry(signer, None, 0, Found(charter, public_url(address or listen), takes_seat))
    membership = Membership(
        community=entry_hash(entry),
        secret=signer.secret,
        joined=now,
        servers=servers,
        certificate=certificate,
        hosting=Hosting(listen, tls_key),
    )
    return membership, entry


def issue_invite(organiser: Membership, party: Party, uses: int, expires: int, trustee: bool) -> InviteCode:
    key = Signer()
    party.post(Invite(key.public, uses, expires, trustee))
    return InviteCode(party.state.address, organiser.community, pin_of(organiser.certificate), key.secret)


def newcomer(code: InviteCode, address: str | None, servers: Servers, now: float) -> Membership:
    """A fresh key, and the way to the community that the invite names. Its terms are not known yet."""
    url = public_url(address or code.address)
    return Membership(
        community=code.community,
        secret=Signer().secret,
        joined=now,
        servers=servers,
        certificate=fetch_certificate(url, code.pin),
        addresses=(url,),
        invite=code.secret,
    )
