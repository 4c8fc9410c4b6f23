"""Creating a community."""

import os
import time
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Literal

from msgspec.structs import replace

from likemind.catalogue.changes import unknown
from likemind.catalogue.item import DEFAULT_KIND, KINDS
from likemind.catalogue.scale import Scale
from likemind.device.device import Calls
from likemind.device.home import Hosting, Membership, Servers
from likemind.device.session import LedgerSession
from likemind.errors import BadInput, Parameter
from likemind.member.sync import Syncing
from likemind.methods.model.starter import fit_starter
from likemind.methods.registry import allowed_methods
from likemind.organiser.curating import Items, check_most_titles, listing_from, publish_items, publish_listing
from likemind.protocol.accounting import Privacy
from likemind.protocol.cataloguing import PublishStarter
from likemind.protocol.charter import DEFAULT_MIN_BATCH, DEFAULT_SEATS, FORMAT_VERSION, Charter, Settings
from likemind.protocol.crypto import Signer
from likemind.protocol.entries import entry_hash, sign_entry
from likemind.protocol.invites import DEFAULT_CONFIRMATIONS, public_url, split_address
from likemind.protocol.membership import Found
from likemind.protocol.wire import cid_of

if TYPE_CHECKING:
    from likemind.catalogue.formats.datasets import Dataset

DEFAULT_LISTEN = "127.0.0.1:8470"
DEFAULT_PRIVACY = Privacy()


class Founding(Calls):
    def create(
        self,
        name: str,
        *,
        listen: str = DEFAULT_LISTEN,
        address: str | None = None,
        starter: str | os.PathLike[str] | Dataset | None = None,
        catalogue: Items = (),
        kind: str = DEFAULT_KIND,
        scale: Scale | str | None = None,
        epsilon: float = DEFAULT_PRIVACY.epsilon,
        delta: float = DEFAULT_PRIVACY.delta,
        unit: Literal["rating", "member"] = "rating",
        trustees: int = DEFAULT_SEATS,
        take_seat: bool = True,
        min_batch: int = DEFAULT_MIN_BATCH,
        allow: Iterable[str] | Mapping[str, Settings] = (),
        ledger: str | None = None,
        ipfs: str | None = None,
        confirmations: int | None = None,
        most_titles: int | None = None,
        tell: Callable[[str], object] | None = None,
    ) -> str:
        """Found a community with this node as its organiser and host, and return its id.

        `address` is where members reach `listen`, if that differs. Nothing listens until `serve` runs.
        `ledger` and `ipfs` are the URLs of an Ethereum and an IPFS node, to use in the host's place.
        An entry on Ethereum is final once `confirmations` blocks stand on its own.
        `most_titles` caps the starter and each file of the catalogue. `tell` hears what was kept, and why.
        """

        self._require_no_community()
        if kind not in KINDS:
            raise BadInput(f"There is no kind `{kind}`; choose from {', '.join(KINDS)}.")
        ratings = Scale.parse(scale) if isinstance(scale, str) else scale or Scale()
        privacy = Privacy(float(epsilon), float(delta), unit)
        charter = Charter(
            FORMAT_VERSION, name, kind, ratings, privacy, trustees, min_batch, allowed_methods(allow)
        )
        charter.check()
        check_most_titles(most_titles)
        year = time.gmtime(self.device.clock()).tm_year
        public, notes = (None, []) if starter is None else _read_starter(starter, most_titles, year)
        listed = {id for item in public.items for id in item.ids} if public else ()
        listing = listing_from(catalogue, kind, most_titles, listed, year)

        servers = Servers(ledger, ipfs)
        membership, entry = self._founder(charter, take_seat, listen, address, servers, confirmations)
        try:
            with self.device.session(membership) as session:
                session.ledger.append(entry)
                session.follow()
                if public:
                    _publish_starter(session, public)
                notes += publish_listing(session, listing).notes
                session.read()
            # Last, so that a failure above leaves the home as it was.
            with self.home.database.transaction():
                self._require_no_community()
                self.home.remember("membership", replace(membership, terms=session.state.terms))
        except BaseException:
            self.device.drop_public_state(membership.community)
            raise
        Syncing(self.device).sync()
        if tell:
            for note in notes:
                tell(note)
        return membership.community.hex()

    def _founder(
        self,
        charter: Charter,
        takes_seat: bool,
        listen: str,
        address: str | None,
        servers: Servers,
        confirmations: int | None,
    ) -> tuple[Membership, bytes]:
        """The organiser's membership, and the first entry for its ledger. Deploys the contract, if any."""
        from likemind.adapters.crypto import new_certificate, pin_of

        split_address(listen)
        servers.check(servers.ledger is not None, servers.ipfs is not None, confirmations)
        signer, chain = Signer(self.device.platform.crypto), None
        # With no port left to host there is no certificate. The address stays, as the overlay's way in.
        certificate, tls_key = new_certificate() if None in (servers.ledger, servers.ipfs) else ("", "")
        entry = sign_entry(signer, None, 0, Found(charter, public_url(address or listen), takes_seat))
        if servers.ipfs is not None:
            self.device.platform.check_ipfs(servers.ipfs)
        if servers.ledger is not None:
            from likemind.adapters.ethereum.ledger import deploy

            chain = deploy(
                servers.ledger, signer, DEFAULT_CONFIRMATIONS if confirmations is None else confirmations
            )
        membership = Membership(
            community=entry_hash(entry),
            secret=signer.secret,
            joined=self.device.clock(),
            servers=servers,
            chain=chain,
            pin=pin_of(certificate) if certificate else None,
            hosting=Hosting(listen, tls_key + certificate),
        )
        return membership, entry

    def _require_no_community(self) -> None:
        if self.home.membership:
            raise BadInput(t"This home is in a community already; name another with {Parameter('home')}.")


def _read_starter(
    source: str | os.PathLike[str] | Dataset, most_titles: int | None, year: int
) -> tuple[Dataset, list[str]]:
    from likemind.catalogue.formats.datasets import Dataset, best_known, read_dataset
    from likemind.catalogue.formats.votes import MOST_TITLES

    whole = source if isinstance(source, Dataset) else read_dataset(source)
    kept = best_known(whole, most_titles or MOST_TITLES, year)
    if kept is whole:
        return whole, []
    share = len(kept.profiles.items) / len(whole.profiles.items)
    return kept, [
        f"Starter: kept the {len(kept.items):,} of {len(whole.items):,} titles that are most rated for their "
        f"age. They have {share:.1%} of its ratings."
    ]


def _publish_starter(session: LedgerSession, starter: Dataset) -> None:
    """The starter's items take the catalogue's first positions. Only its statistics are published."""

    items = unknown(session.public.catalogue, starter.items)
    if len(items) != len(starter.items):
        raise BadInput("The starter lists one item under two ids; give each item one id.")
    publish_items(session, items)
    statistics = fit_starter(starter.profiles, starter.scale.lowest)
    session.post(PublishStarter(cid_of(statistics)), [statistics])
