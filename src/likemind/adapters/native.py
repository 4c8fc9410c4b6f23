"""The platform of an ordinary computer. Each part loads when first used, so that rating starts quickly."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from likemind.device.device import Platform
from likemind.device.home import Membership
from likemind.device.public_state import PublicState
from likemind.errors import NotReady, Parameter, Unreachable

if TYPE_CHECKING:
    from likemind.device.ports import Blobs, Ledger, Proxy, Transport
    from likemind.device.replica import Replica
    from likemind.protocol.crypto import Crypto

SECONDS_TO_WAIT_FOR_A_SYNC = 600
# `is_served` holds the lock for a moment.
_SECONDS_TO_WAIT_FOR_A_GLANCE = 0.2


@contextmanager
def serving_alone(lock: Path) -> Iterator[None]:
    """The system frees the lock when its process ends, however that happens."""
    from filelock import FileLock, Timeout

    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(lock, _SECONDS_TO_WAIT_FOR_A_GLANCE, mode=0o600, thread_local=False))
        except Timeout:
            raise NotReady(
                t"This home is being served already; stop that first, or use another {Parameter('home')}."
            ) from None
        yield


def is_served(lock: Path) -> bool:
    with suppress(NotReady), serving_alone(lock):
        return False
    return True


class Native(Platform):
    @property
    def crypto(self) -> Crypto:
        from likemind.adapters import crypto

        return crypto

    def mutex(self) -> AbstractContextManager[object]:
        return threading.RLock()

    @contextmanager
    def file_lock(self, path: Path) -> Iterator[None]:
        from filelock import FileLock, Timeout

        try:
            with FileLock(path, SECONDS_TO_WAIT_FOR_A_SYNC, mode=0o600):
                yield
        except Timeout:
            raise Unreachable("Another sync of this home is still running; try again when it ends.") from None

    def transport(self, addresses: Sequence[str], pin: bytes, headers: dict[str, str]) -> Transport:
        from likemind.adapters.client import PinnedHttps

        return PinnedHttps(addresses, pin, headers)

    def proxy(self, url: str) -> Proxy:
        from likemind.adapters.client import HttpsProxy

        return HttpsProxy(url)

    def own_ledger(self, membership: Membership, verified: Replica | None = None) -> Ledger:
        from likemind.adapters.ethereum.ledger import EthereumLedger
        from likemind.protocol.crypto import Signer

        servers, member = membership.servers, Signer(self.crypto, membership.secret)
        assert membership.chain and servers.ledger
        invite = Signer(self.crypto, membership.invite) if membership.invite else None
        return EthereumLedger(servers.ledger, membership.chain, member, invite, servers.patience, verified)

    def own_blobs(self, membership: Membership, public: PublicState, clock: Callable[[], float]) -> Blobs:
        if not membership.servers.ipfs:
            from likemind.adapters.files import FileBlobs

            return FileBlobs(public.folder / "blobs", clock)
        from hashlib import sha256

        from likemind.adapters.ipfs import IpfsBlobs

        def is_keeper() -> bool:
            state = public.replica.state
            return self.crypto.signing_key(membership.secret) in (state.organiser, *state.seats)

        # Not the member's key: a pin's name should not tell Kubo's operator whose it is.
        holder = sha256(b"likemind holder\0" + membership.secret).hexdigest()[:16]
        return IpfsBlobs(membership.servers.ipfs, holder, public.database, clock, is_keeper)

    def check_ipfs(self, url: str) -> None:
        from likemind.adapters.kubo import Kubo

        with closing(Kubo(url)) as kubo:
            kubo.check_private()
