"""Picks the ledger and the blob store that a membership uses. The host serves whichever has no node."""

import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from likemind.blobs.files import FileBlobs
from likemind.blobs.http import HttpBlobs
from likemind.blobs.port import Blobs
from likemind.community.chain import DEFAULT_CONFIRMATIONS
from likemind.community.charter import Charter
from likemind.community.entries import entry_hash, sign_entry
from likemind.community.invites import InviteCode
from likemind.community.keys import Signer
from likemind.community.membership import Found, Invite
from likemind.community.state import State
from likemind.errors import BadInput, Unreachable, Untrustworthy
from likemind.ledger.http import HttpLedger
from likemind.ledger.port import Ledger
from likemind.ledger.sqlite import SqliteLedger
from likemind.link.addresses import listen_on, public_url, split_address
from likemind.link.certificates import new_certificate, pin_of
from likemind.link.client import HostClient
from likemind.link.passes import make_pass
from likemind.node.home import Hosting, Membership, Servers
from likemind.node.servers import check_confirmations, check_ipfs, check_named, ethereum_ledger, ipfs_blobs
from likemind.roles.commons import Commons
from likemind.roles.party import Party

Clock = Callable[[], float]


@contextmanager
def connect(membership: Membership, commons: Commons, clock: Clock) -> Iterator[tuple[Ledger, Blobs]]:
    """Nothing is sent until a port is used."""
    ledger: Ledger
    blobs: Blobs
    with ExitStack() as stack:
        host = None
        if membership.pin and not membership.hosting:
            host = stack.enter_context(closing(_host_client(membership, membership.pin)))
        if membership.chain:
            ledger = stack.enter_context(closing(ethereum_ledger(membership, commons.replica)))
        else:
            ledger = HttpLedger(host) if host else SqliteLedger(commons.replica, clock)
        if membership.servers.ipfs:
            blobs = stack.enter_context(closing(ipfs_blobs(membership, commons, clock)))
        elif host:
            blobs = HttpBlobs(host)
        else:
            blobs = stack.enter_context(closing(FileBlobs(commons.folder / "blobs", clock)))
        yield ledger, blobs


def _host_client(membership: Membership, pin: bytes) -> HostClient:
    secrets = filter(None, (membership.secret, membership.invite))
    passes = [make_pass(Signer(secret), membership.community, pin) for secret in secrets]
    return HostClient(membership.addresses, pin, passes)


@contextmanager
def host_ports(
    membership: Membership, commons: Commons, clock: Clock, listener: socket.socket | None
) -> Iterator[str | None]:
    """Answer members, if this node hosts anything. Yields the address that it listens on."""
    from likemind.link.server import running
    from likemind.roles.gateway import Gateway

    if not (membership.hosting and membership.pin):
        if listener:
            listener.close()
        yield None
        return
    with ExitStack() as stack:
        listener = stack.enter_context(listener or listen_on(membership.hosting.listen))
        tls = commons.folder / "host.pem"
        tls.touch(mode=0o600)
        tls.write_text(membership.hosting.tls)
        # The server's thread has a replica of its own.
        replica = stack.enter_context(closing(commons.open_replica()))
        chain = stack.enter_context(closing(ethereum_ledger(membership))) if membership.chain else None
        blobs = None
        if not membership.servers.ipfs:
            blobs = stack.enter_context(closing(FileBlobs(commons.folder / "blobs", clock)))

        def state() -> State:
            # A newcomer asks for blobs the moment that the chain has admitted them.
            if chain:
                with suppress(Unreachable, Untrustworthy):
                    replica.follow(chain)
            return replica.state

        ledger = None if chain else SqliteLedger(replica, clock)
        app = Gateway(state, ledger, blobs, membership.pin, clock).app
        yield stack.enter_context(running(app, listener, tls))


def tend_backends(membership: Membership, party: Party) -> None:
    """The last step of a sync: drop and keep blobs, and shut the contract to all but members."""
    if membership.hosting or membership.servers.ipfs:  # nobody else holds any
        party.blobs.retain(party.state.live_blobs())
    if membership.chain and party.organises:
        from likemind.ledger.ethereum.door import keep_door

        with closing(ethereum_ledger(membership)) as ledger:
            keep_door(ledger, party.state, party.commons.database)


def founder(
    charter: Charter,
    takes_seat: bool,
    listen: str,
    address: str | None,
    servers: Servers,
    now: float,
    confirmations: int | None = None,
) -> tuple[Membership, bytes]:
    """The organiser's membership, and the first entry for its ledger. Deploys the contract, if any."""
    split_address(listen)
    check_confirmations(confirmations, servers.ledger is not None)
    signer, chain = Signer(), None
    # With no port left to host there is no certificate. The address stays, as the overlay's way in.
    certificate, tls_key = new_certificate() if None in (servers.ledger, servers.ipfs) else ("", "")
    entry = sign_entry(signer, None, 0, Found(charter, public_url(address or listen), takes_seat))
    check_ipfs(servers)
    if servers.ledger is not None:
        from likemind.ledger.ethereum.ledger import deploy

        chain = deploy(
            servers.ledger, signer, DEFAULT_CONFIRMATIONS if confirmations is None else confirmations
        )
    membership = Membership(
        community=entry_hash(entry),
        secret=signer.secret,
        joined=now,
        servers=servers,
        chain=chain,
        pin=pin_of(certificate) if certificate else None,
        hosting=Hosting(listen, tls_key + certificate),
    )
    return membership, entry


def issue_invite(organiser: Membership, party: Party, uses: int, expires: int, trustee: bool) -> InviteCode:
    key = Signer()
    if organiser.chain:
        from likemind.ledger.ethereum.ledger import EthereumLedger

        assert isinstance(party.ledger, EthereumLedger)
        party.ledger.open_invite(key, uses, expires)
    party.post(Invite(key.public, uses, expires, trustee))
    address = party.state.address if organiser.pin else ""
    on_ipfs = organiser.servers.ipfs is not None
    return InviteCode(address, organiser.community, organiser.pin, key.secret, organiser.chain, on_ipfs)


def newcomer(code: InviteCode, address: str | None, servers: Servers, now: float) -> Membership:
    """A fresh key, and the way to the community that the invite names. Its terms are not known yet."""
    check_named(servers, code.chain is not None, code.ipfs)
    check_ipfs(servers)
    has_host = not (code.chain and code.ipfs)
    if has_host and code.pin is None:
        raise BadInput("The invite does not identify its host; ask the organiser for a new one.")
    if address and not has_host:
        raise BadInput("A community on both Ethereum and IPFS has no host; leave out `--address`.")
    return Membership(
        community=code.community,
        secret=Signer().secret,
        joined=now,
        servers=servers,
        chain=code.chain,
        pin=code.pin if has_host else None,
        addresses=(public_url(address or code.address),) if has_host else (),
        invite=code.secret,
    )
