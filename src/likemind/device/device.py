"""One member's device: its home, its community's public state, and the way online."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast

from likemind.catalogue.catalogue import Catalogue
from likemind.catalogue.scale import Scale
from likemind.database import Database
from likemind.device.home import Consent, Home, Membership
from likemind.device.library import Library
from likemind.device.public_state import PublicState
from likemind.errors import NotReady, Refused, Unreachable

if TYPE_CHECKING:
    from likemind.device.ports import Blobs, Ledger, Proxy, Transport
    from likemind.device.replica import Replica
    from likemind.device.session import LedgerSession
    from likemind.protocol.crypto import Crypto
    from likemind.protocol.entries import Extension
    from likemind.protocol.fold import Fold


_HOST_ONLY = "This device can only take part through a host; use a computer for this community."


class Platform(ABC):
    """Transport, cryptography and locking. With these alone, a device can be a member or a trustee."""

    served_from: str | None = None
    """In a browser, the origin that this code came from."""

    @property
    @abstractmethod
    def crypto(self) -> Crypto: ...

    @abstractmethod
    def mutex(self) -> AbstractContextManager[object]:
        """A new lock between threads, which its holder may take again."""

    @abstractmethod
    def file_lock(self, path: Path) -> AbstractContextManager[object]:
        """A lock between all who have this home open."""

    @abstractmethod
    def transport(self, addresses: Sequence[str], pin: bytes, headers: dict[str, str]) -> Transport | None:
        """Straight to the host that has the pinned certificate. None where no pin can be checked."""

    def proxy(self, url: str) -> Proxy:
        raise NotReady("This device cannot reach a host through a proxy; use another.")

    def monotonic(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        """Keeps the host from timing the work on ratings. Only a simulation may skip it."""
        time.sleep(seconds)

    def own_ledger(self, membership: Membership, verified: Replica | None = None) -> Ledger:
        """On the member's Ethereum node. `verified` tells a node that lags from a rewritten ledger."""
        raise NotReady(_HOST_ONLY)

    def own_blobs(self, membership: Membership, public: PublicState, clock: Callable[[], float]) -> Blobs:
        """On the member's IPFS node or, at a host, in its home."""
        raise NotReady(_HOST_ONLY)

    def check_ipfs(self, url: str) -> None:
        """Raise unless the node is in a private swarm."""
        raise NotReady(_HOST_ONLY)


class Registry(Protocol):
    """What a device needs of the methods, which stand above it."""

    def extensions(self) -> Collection[Extension]: ...

    def read(self, session: LedgerSession) -> None: ...


class Device:
    """`randomness` feeds a trustee's noise. Devices on one thread may share one verified `public`."""

    node: Any = None
    """The `Node` in front of this device, whose subclass may override a method's calls."""

    def __init__(
        self,
        folder: Path,
        clock: Callable[[], float],
        randomness: Callable[[int], bytes],
        platform: Platform,
        registry: Registry,
        public: PublicState | None = None,
    ) -> None:
        self.home = Home(folder)
        self.clock, self.randomness, self.platform, self.registry = clock, randomness, platform, registry
        self._borrowed = public
        self._own: PublicState | None = None
        self._library: tuple[Catalogue, Library] | None = None
        self._parts: dict[object, Any] = {}
        self._opening_lock, self._ledger_lock = platform.mutex(), platform.mutex()
        self._queue_lock, self._queue = platform.mutex(), 0

    def part[P](self, kind: Callable[[Device], P]) -> P:
        """This device's one instance of a method."""
        if kind not in self._parts:
            self._parts[kind] = kind(self)
        part: P = self._parts[kind]
        return part

    def fold(self) -> Fold:
        from likemind.protocol.fold import Fold

        return Fold(self.platform.crypto, self.registry.extensions())

    @property
    def key(self) -> bytes:
        """The member's, on the ledger."""
        return self.platform.crypto.signing_key(self.home.joined.secret)

    def close(self) -> None:
        self.close_public_state()
        self.home.database.close()

    @property
    def public(self) -> PublicState | None:
        membership = self.home.membership
        return self.public_state_of(membership.community) if membership else None

    @property
    def catalogue(self) -> Catalogue:
        return public.catalogue if (public := self.public) else self._no_catalogue

    @property
    def scale(self) -> Scale:
        return public.charter.scale if (public := self.public) else Scale()

    @property
    def kind(self) -> str | None:
        return public.charter.kind if (public := self.public) else None

    @property
    def library(self) -> Library:
        """The member's own ratings, matched to the catalogue as it is now."""
        return self.library_in(self.public)

    def consent(self, name: str) -> Consent | None:
        """The member's consent to a method, if it holds for the terms and settings as they are now."""
        membership = self.home.membership
        if membership is None or membership.leaving or membership.unagreed or name not in membership.sharing:
            return None
        consent, public = membership.sharing[name], self.public_state_of(membership.community)
        offered = public.charter.methods.get(name), public.revision(name)
        return consent if (consent.settings, consent.revision) == offered else None

    def unaccepted(self, trustees: Iterable[bytes]) -> list[bytes]:
        """Those to whom the member has yet to say yes."""
        accepted = self.key, *self.home.joined.trustees
        return [trustee for trustee in trustees if trustee not in accepted]

    def is_paused(self, name: str) -> bool:
        """Whether a method that the member turned on waits for them to agree again."""
        return name in self.home.joined.sharing and self.consent(name) is None

    def public_state_of(self, community: bytes) -> PublicState:
        if self._borrowed and self._borrowed.community == community:
            return self._borrowed
        with self._opening_lock:
            if self._own is None or self._own.community != community or self._own.was_deleted:
                self.close_public_state()
                self._own = PublicState(self.home.community_folder(community), community, self.fold)
            return self._own

    @contextmanager
    def session(self, membership: Membership | None = None) -> Iterator[LedgerSession]:
        """This device's access to the ledger and the blobs. Nothing is sent until it is used."""
        from likemind.device.recovery import SpareBlobs
        from likemind.device.remote_host import HostBlobs, HostLedger, token_header, way_to_the_host
        from likemind.device.replica import EmbeddedLedger
        from likemind.device.session import LedgerSession
        from likemind.protocol.crypto import Signer

        membership, platform = membership or self.home.joined, self.platform
        public, host = self.public_state_of(membership.community), None
        with self._queuing(), self._ledger_lock, ExitStack() as stack:
            if membership.pin and not membership.hosting:
                crypto, pin = platform.crypto, membership.pin
                direct = platform.transport(membership.addresses, pin, token_header(crypto, membership, pin))
                proxies = [platform.proxy(url) for url in membership.proxies]
                host = stack.enter_context(closing(way_to_the_host(crypto, membership, pin, direct, proxies)))
            if membership.chain:
                ledger = stack.enter_context(closing(platform.own_ledger(membership, public.replica)))
            else:
                ledger = HostLedger(host) if host else EmbeddedLedger(public.replica, self.clock)
            if membership.servers.ipfs or not host:
                blobs = stack.enter_context(closing(platform.own_blobs(membership, public, self.clock)))
            else:
                blobs = HostBlobs(host)
            signer = Signer(platform.crypto, membership.secret)
            session = LedgerSession(
                signer, self.home.database, public, ledger, blobs, self.clock, self.registry.read
            )
            if isinstance(blobs, HostBlobs) and not membership.chain and public is not self._borrowed:
                session.spared = SpareBlobs(blobs, public, signer.public)
            yield session

    @contextmanager
    def unblocked(self) -> Iterator[Device]:
        """This device or, while a session of it may be waiting for the host, another on the same home."""
        with ExitStack() as stack:
            with self._queue_lock:
                if is_free := not self._queue:
                    stack.enter_context(self._queuing())
                    stack.enter_context(self._ledger_lock)
            if is_free:
                yield self
                return
            parts = self.clock, self.randomness, self.platform, self.registry, self._borrowed
            other = stack.enter_context(closing(Device(self.home.folder, *parts)))
            other.node = self.node
            yield other

    @contextmanager
    def _queuing(self) -> Iterator[None]:
        """Counts those who hold the ledger's lock or wait for it."""
        with self._queue_lock:
            self._queue += 1
        try:
            yield
        finally:
            with self._queue_lock:
                self._queue -= 1

    def sync_lock(self) -> AbstractContextManager[object]:
        """Two processes that both found a step due would both take it."""
        return self.platform.file_lock(self.home.folder / "sync.lock")

    @contextmanager
    def organising(self) -> Iterator[LedgerSession]:
        """The organiser's session, up to date, and safe from the steps of a running `serve`."""
        from likemind.device.recovery import resume_for_an_act

        with self.sync_lock(), self.session() as session:
            if not session.organises:
                raise Refused("Only the organiser can do that; ask them.")
            resume_for_an_act(session)
            session.follow()
            session.deliver()
            session.read()
            yield session

    def unpin_all(self) -> None:
        """For a home that is about to forget its pins. At the end of time, not even a new blob is kept."""
        membership = self.home.membership
        if membership and membership.servers.ipfs:
            public = self.public_state_of(membership.community)
            with (
                suppress(Unreachable),
                closing(self.platform.own_blobs(membership, public, lambda: math.inf)) as blobs,
            ):
                blobs.retain(set())

    def drop_public_state(self, community: bytes) -> None:
        import shutil

        self.close_public_state()
        shutil.rmtree(self.home.community_folder(community), ignore_errors=True)

    def library_in(self, public: PublicState | None) -> Library:
        catalogue = public.catalogue if public else self._no_catalogue
        if self._library is None or self._library[0] is not catalogue:
            self._library = catalogue, Library(self.home.database, catalogue)
        library = self._library[1]
        library.rematch(public.community if public else None)
        return library

    @cached_property
    def _no_catalogue(self) -> Catalogue:
        return Catalogue(Database(None))

    def close_public_state(self) -> None:
        if self._own:
            self._own.close()
            self._own = None


class Calls:
    """One group of `Node`'s calls. It keeps no state of its own."""

    def __init__(self, device: Device) -> None:
        self.device, self.home = device, device.home


def never_waiting[F: Callable[[Any], Any]](call: F) -> F:
    """For a call that only reads stored state, so that another thread's sync cannot hold it up."""

    @wraps(call)
    def unblocked(self: Calls) -> Any:
        with self.device.unblocked() as device:
            return call(type(self)(device))

    return cast("F", unblocked)
