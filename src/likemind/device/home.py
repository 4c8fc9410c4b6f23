"""The folder that holds one node, and the private facts in it."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from likemind import limits, schemas
from likemind.database import Database
from likemind.errors import BadInput, NotReady, Parameter, Step, StorageFailed
from likemind.protocol.accounting import Privacy
from likemind.protocol.charter import Settings, Terms
from likemind.protocol.invites import Chain

# Stands in until a member has seen the real terms. It agrees to none of them.
STRICTEST_TERMS = Terms(Privacy(), 2**31, -1)


class Hosting(Struct, frozen=True):
    """`tls` is the private key and the certificate, as PEM."""

    listen: str
    tls: str


class Servers(Struct, frozen=True):
    """The member's own Ethereum and IPFS nodes, where the community uses those instead of its host."""

    ledger: str | None = None
    ipfs: str | None = None
    patience: float = limits.FINALITY_SECONDS

    def check(self, on_ethereum: bool, on_ipfs: bool, confirmations: int | None = None) -> None:
        """A member names exactly the nodes that their community uses."""
        ledger, ipfs = Parameter("ledger"), Parameter("ipfs")
        if on_ethereum and on_ipfs and not (self.ledger or self.ipfs):
            raise BadInput(
                t"This community runs on Ethereum and IPFS; name your own with {ledger} and {ipfs}."
            )
        for kind, name, url, used in (
            ("Ethereum", ledger, self.ledger, on_ethereum),
            ("IPFS", ipfs, self.ipfs, on_ipfs),
        ):
            if used and not url:
                raise BadInput(t"This community runs on {kind}; name your own node with {name}.")
            if url is not None and not used:
                raise BadInput(t"This community does not run on {kind}; leave out {name}.")
        if confirmations is not None and not on_ethereum:
            raise BadInput(
                t"Only a community on Ethereum has confirmations; leave out {Parameter('confirmations')}."
            )
        if not 0 <= (confirmations or 0) <= limits.MOST_CONFIRMATIONS:
            raise BadInput(
                f"There cannot be {confirmations} confirmations; choose 0 to {limits.MOST_CONFIRMATIONS:,}."
            )


class Consent(Struct, frozen=True):
    """A method that the member turned on: the charter's settings as they were shown, and their own.

    It holds for one `revision` of the organiser's offer, so it lapses even if a change is later undone.
    """

    settings: Settings
    options: Settings
    revision: int = 0


TO_THE_TERMS = Consent({}, {})
"""The default method has no settings: agreeing to the terms is consent to it."""


class Membership(Struct, frozen=True, kw_only=True):
    """`addresses` are tried in order, then `proxies`. `invite` is a secret, kept until the join is confirmed.

    `unagreed` lists how the community's terms are weaker than `terms`. While it does, nothing is shared.
    `trustees` are the keys that the member was shown and accepted. No other's round gets a contribution.
    """

    community: bytes
    secret: bytes
    joined: float
    terms: Terms = STRICTEST_TERMS
    servers: Servers = Servers()
    chain: Chain | None = None
    pin: bytes | None = None
    addresses: tuple[str, ...] = ()
    proxies: tuple[str, ...] = ()
    hosting: Hosting | None = None
    invite: bytes | None = None
    returning: bool = False
    ready: bool = False
    leaving: bool = False
    unagreed: tuple[str, ...] = ()
    trustees: tuple[bytes, ...] = ()
    sharing: dict[str, Consent] = {}

    def is_ready(self, now: float) -> bool:
        """A newcomer gets a day to import and correct their ratings, before any can be summed."""
        return self.ready or abs(now - self.joined) >= limits.DAY  # the clock may have been put back


class Home:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.database = Database(folder / "home.db")
        except OSError as error:
            raise StorageFailed(
                t"{folder} cannot be a home ({error.strerror}); "
                t"name a writable folder with {Parameter('home')}."
            ) from error
        self.database.ensure(schemas.HOME)

    def community_folder(self, community: bytes) -> Path:
        return self.folder / f"community-{community[:12].hex()}"

    def recall(self, name: str, shape: Any) -> Any:
        stored = self.database.value("SELECT value FROM facts WHERE name = ?", name)
        return None if stored is None else msgspec.msgpack.decode(stored, type=shape)

    def remember(self, name: str, value: object) -> None:
        """None forgets."""
        if value is None:
            self.database.run("DELETE FROM facts WHERE name = ?", name)
        else:
            self.database.run("REPLACE INTO facts VALUES (?, ?)", name, msgspec.msgpack.encode(value))

    @property
    def membership(self) -> Membership | None:
        """Read afresh each time, since another process may have changed it."""
        membership: Membership | None = self.recall("membership", Membership)
        return membership

    @property
    def joined(self) -> Membership:
        if (membership := self.membership) is None:
            raise NotReady(t"This home is in no community; {Step('join')} or {Step('create')}.")
        return membership

    @property
    def privacy(self) -> Privacy:
        """As last agreed, or the default."""
        if membership := self.membership:
            return membership.terms.privacy
        return self.recall("last privacy", Privacy) or Privacy()

    def change(self, **changes: object) -> None:
        with self.database.transaction():
            self.remember("membership", msgspec.structs.replace(self.joined, **changes))
