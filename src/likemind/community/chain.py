"""Where on an Ethereum chain a community lives. It names no node: each member brings their own."""

from typing import Annotated

from msgspec import Meta, Struct

from likemind.limits.servers import MOST_CONFIRMATIONS

# Enough for the one-block forks of a proof-of-authority chain. Under QBFT, 0 is as safe.
DEFAULT_CONFIRMATIONS = 1


class Chain(Struct, frozen=True, array_like=True):
    """An entry is final once `confirmations` blocks stand on the one that holds it."""

    id: Annotated[int, Meta(ge=1)]
    contract: Annotated[bytes, Meta(min_length=20, max_length=20)]
    confirmations: Annotated[int, Meta(ge=0, le=MOST_CONFIRMATIONS)]
