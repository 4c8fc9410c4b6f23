"""Picks the ledger and the blob store that a membership uses."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from likemind.blobs.files import FileBlobs
from likemind.blobs.http import HttpBlobs
from likemind.blobs.port import Blobs
from likemind.community.invites import InviteCode
from likemind.community.keys import Signer
from likemind.community.state import State
from likemind.ledger.http import HttpLedger
from likemind.ledger.port import Ledger
from likemind.ledger.sqlite import SqliteLedger
from likemind.link.addresses import public_url
from likemind.link.certificates import fetch_certificate, pin_of
from likemind.link.client import HostClient
from likemind.link.passes import make_pass
from likemind.node.home import Membership
from likemind.roles.commons import Commons


@contextmanager
def connect(
    membership: Membership, commons: Commons, clock: Callable[[], float]
) -> Iterator[tuple[Ledger, Blobs]]:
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


def invite_code(organiser: Membership, state: State, secret: bytes) -> InviteCode:
    return InviteCode(state.address, state.community, pin_of(organiser.certificate), secret)


def newcomer(code: InviteCode, address: str, now: float) -> Membership:
    """A fresh key, and the way to the community that the invite names. Its terms are not known yet."""
    url = public_url(address)
    return Membership(
        community=code.community,
        secret=Signer().secret,
        joined=now,
        certificate=fetch_certificate(url, code.pin),
        addresses=(url,),
        invite=code.secret,
    )
