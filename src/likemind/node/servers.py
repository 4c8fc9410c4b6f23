"""Opens the ports on a member's own Ethereum and IPFS nodes, and checks the nodes that a member names."""

import math
from collections.abc import Callable
from contextlib import closing, suppress
from hashlib import sha256
from typing import TYPE_CHECKING

from likemind.community.keys import Signer
from likemind.errors import BadInput, Unreachable
from likemind.limits.servers import MOST_CONFIRMATIONS
from likemind.node.home import Membership, Servers
from likemind.roles.commons import Commons

if TYPE_CHECKING:
    from likemind.blobs.ipfs import IpfsBlobs
    from likemind.ledger.ethereum.ledger import EthereumLedger
    from likemind.ledger.replica import Replica


def ethereum_ledger(membership: Membership, verified: Replica | None = None) -> EthereumLedger:
    from likemind.ledger.ethereum.ledger import EthereumLedger

    servers, member = membership.servers, Signer(membership.secret)
    assert membership.chain and servers.ledger
    invite = Signer(membership.invite) if membership.invite else None
    return EthereumLedger(servers.ledger, membership.chain, member, invite, servers.patience, verified)


def ipfs_blobs(membership: Membership, commons: Commons, clock: Callable[[], float]) -> IpfsBlobs:
    from likemind.blobs.ipfs import IpfsBlobs

    def is_keeper() -> bool:
        state = commons.replica.state
        return Signer(membership.secret).public in (state.organiser, *state.seats)

    assert membership.servers.ipfs
    # Not the member's key: a pin's name should not tell Kubo's operator whose it is.
    holder = sha256(b"likemind holder\0" + membership.secret).hexdigest()[:16]
    return IpfsBlobs(membership.servers.ipfs, holder, commons.database, clock, is_keeper)


def unpin_all(membership: Membership, commons: Commons) -> None:
    """For a home that is about to forget its pins. At the end of time, not even a new blob is kept."""
    if membership.servers.ipfs:
        with suppress(Unreachable), closing(ipfs_blobs(membership, commons, lambda: math.inf)) as blobs:
            blobs.retain(set())


def check_named(servers: Servers, on_ethereum: bool, on_ipfs: bool) -> None:
    """A member names exactly the nodes that their community uses."""
    kinds = (("Ethereum", "--ledger", servers.ledger, on_ethereum), ("IPFS", "--ipfs", servers.ipfs, on_ipfs))
    if lacking := [(kind, f"`{option} URL`") for kind, option, url, used in kinds if used and not url]:
        names, options = (" and ".join(words) for words in zip(*lacking, strict=True))
        raise BadInput(f"This community runs on {names}; name your own node with {options}.")
    for kind, option, url, used in kinds:
        if url is not None and not used:
            raise BadInput(f"This community does not run on {kind}; leave out `{option}`.")


def check_ipfs(servers: Servers) -> None:
    if servers.ipfs is not None:
        from likemind.blobs.kubo import Kubo

        with closing(Kubo(servers.ipfs)) as kubo:
            kubo.check_private()


def check_confirmations(confirmations: int | None, on_ethereum: bool) -> None:
    if confirmations is None:
        return
    if not on_ethereum:
        raise BadInput("Only a community on Ethereum has confirmations; leave out `--confirmations`.")
    if not 0 <= confirmations <= MOST_CONFIRMATIONS:
        raise BadInput(f"There cannot be {confirmations} confirmations; choose 0 to {MOST_CONFIRMATIONS:,}.")
