"""Seeing and changing the Ethereum and IPFS nodes that a member uses."""

from contextlib import closing

from msgspec import Struct
from msgspec.structs import replace

from likemind.node.syncing import Syncing


class ServersInfo(Struct, frozen=True):
    """What the host provides is None. The URLs come without their paths and passwords."""

    ledger: str | None
    chain: int | None
    contract: str | None
    confirmations: int | None
    ipfs: str | None


class Switching(Syncing):
    def servers(
        self, *, ledger: str | None = None, ipfs: str | None = None, confirmations: int | None = None
    ) -> ServersInfo:
        """Changes what is given, once it has passed its checks. New invites carry the confirmations."""
        from likemind.link.daemons import origin_of

        if (ledger, ipfs, confirmations) != (None, None, None):
            with self._only_sync():
                self._switch(ledger, ipfs, confirmations)
        servers, chain = self.home.joined.servers, self.home.joined.chain
        return ServersInfo(
            servers.ledger and origin_of(servers.ledger),
            chain.id if chain else None,
            f"0x{chain.contract.hex()}" if chain else None,
            chain.confirmations if chain else None,
            servers.ipfs and origin_of(servers.ipfs),
        )

    def _switch(self, ledger: str | None, ipfs: str | None, confirmations: int | None) -> None:
        from likemind.node.servers import check_confirmations, check_ipfs, check_named, ethereum_ledger

        old = self.home.joined
        given = {name: url for name, url in {"ledger": ledger, "ipfs": ipfs}.items() if url is not None}
        servers, chain = replace(old.servers, **given), old.chain
        check_named(servers, chain is not None, old.servers.ipfs is not None)
        check_confirmations(confirmations, chain is not None)
        if ipfs is not None:
            check_ipfs(servers)
        if ledger is not None:
            with closing(ethereum_ledger(replace(old, servers=servers))) as new:
                new.check()
        if chain and confirmations is not None:
            chain = replace(chain, confirmations=confirmations)
        self.home.change(servers=servers, chain=chain)
