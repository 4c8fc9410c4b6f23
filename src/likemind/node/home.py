"""The folder that holds one node, and the private facts in it."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from likemind.community.chain import Chain
from likemind.community.charter import Settings, Terms
from likemind.database import Database
from likemind.errors import NotReady, StorageFailed
from likemind.limits.servers import FINALITY_SECONDS
from likemind.privacy.accounting import Privacy

SCHEMA = "CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value BLOB)"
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
    patience: float = FINALITY_SECONDS


class Consent(Struct, frozen=True):
    """A method that the member turned on: the charter's settings as they were shown, and their own."""

    settings: Settings
    options: Settings


class Membership(Struct, frozen=True, kw_only=True):
    """`addresses` are tried in order. `invite` is the invite's secret, kept until the join is confirmed.

    `unagreed` lists how the community's terms are weaker than `terms`. While it does, nothing is shared.
    """

    community: bytes
    secret: bytes
    joined: float
    terms: Terms = STRICTEST_TERMS
    servers: Servers = Servers()
    chain: Chain | None = None
    pin: bytes | None = None
    addresses: tuple[str, ...] = ()
    hosting: Hosting | None = None
    invite: bytes | None = None
    ready: bool = False
    leaving: bool = False
    unagreed: tuple[str, ...] = ()
    sharing: dict[str, Consent] = {}


class Home:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.database = Database(folder / "home.db")
        except OSError as error:
            raise StorageFailed(
                f"{folder} cannot be a home ({error.strerror}); name a writable folder with `--home`."
            ) from error
        self.database.ensure(SCHEMA)

    def commons_folder(self, community: bytes) -> Path:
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
            raise NotReady(
                "This home is in no community; run `likemind join INVITE` or `likemind create NAME`."
            )
        return membership

    def change(self, **changes: object) -> None:
        with self.database.transaction():
            self.remember("membership", msgspec.structs.replace(self.joined, **changes))
