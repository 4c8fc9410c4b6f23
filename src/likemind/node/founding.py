"""Creating a community."""

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Literal

from msgspec.structs import replace

from likemind.community.charter import DEFAULT_MIN_BATCH, DEFAULT_SEATS, FORMAT_VERSION, Charter, Settings
from likemind.errors import BadInput
from likemind.items.item import DEFAULT_KIND, KINDS
from likemind.items.scale import Scale
from likemind.node.curating import Curating, Items, items_from, publish_items, publish_own_items
from likemind.node.home import Servers
from likemind.node.methods import allowed_methods
from likemind.privacy.accounting import Privacy

if TYPE_CHECKING:
    from likemind.items.datasets import Dataset
    from likemind.roles.party import Party

DEFAULT_LISTEN = "127.0.0.1:8470"
DEFAULT_PRIVACY = Privacy()


class Founding(Curating):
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
    ) -> str:
        """Found a community with this node as its organiser and host, and return its id.

        `address` is where members reach `listen`, if that differs. Nothing listens until `serve` runs.
        `ledger` and `ipfs` are the URLs of an Ethereum and an IPFS node, to use in the host's place.
        An entry on Ethereum is final once `confirmations` blocks stand on its own.
        """
        from likemind.items.datasets import Dataset, read_dataset
        from likemind.node.backends import founder

        self._require_no_community()
        if kind not in KINDS:
            raise BadInput(f"There is no kind `{kind}`; choose from {', '.join(KINDS)}.")
        ratings = Scale.parse(scale) if isinstance(scale, str) else scale or Scale()
        privacy = Privacy(float(epsilon), float(delta), unit)
        charter = Charter(
            FORMAT_VERSION, name, kind, ratings, privacy, trustees, min_batch, allowed_methods(allow)
        )
        charter.check()
        public = starter if starter is None or isinstance(starter, Dataset) else read_dataset(starter)
        items = items_from(catalogue, kind)

        servers = Servers(ledger, ipfs)
        membership, entry = founder(charter, take_seat, listen, address, servers, self.clock(), confirmations)
        try:
            with self.party(membership) as party:
                party.ledger.append(entry)
                party.follow()
                if public:
                    _publish_starter(party, public)
                publish_own_items(party, items)
                party.read()
            # Last, so that a failure above leaves the home as it was.
            with self.home.database.transaction():
                self._require_no_community()
                self.home.remember("membership", replace(membership, terms=party.state.terms))
        except BaseException:
            self._drop_commons(membership.community)
            raise
        self.sync()
        return membership.community.hex()

    def _require_no_community(self) -> None:
        if self.home.membership:
            raise BadInput("This home is in a community already; name another with `--home`.")


def _publish_starter(party: Party, starter: Dataset) -> None:
    """The starter's items take the catalogue's first positions. Only its statistics are published."""
    from likemind.blobs.cid import cid_of
    from likemind.community.cataloguing import PublishStarter
    from likemind.methods.model.starter import fit_starter

    items = party.commons.catalogue.unknown(starter.items)
    if len(items) != len(starter.items):
        raise BadInput("The starter lists one item under two ids; give each item one id.")
    publish_items(party, items)
    statistics = fit_starter(starter.profiles, starter.scale.lowest)
    party.post(PublishStarter(cid_of(statistics)), [statistics])
