"""Options that several commands share: methods' settings, and the back ends."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import msgspec

from likemind.cli.commands import Option
from likemind.errors import BadInput

if TYPE_CHECKING:
    from likemind.community.charter import Setting, Settings

Set = Annotated[
    list[str] | None,
    Option("--set", metavar="[METHOD.]KEY=VALUE", help="A setting of an opt-in method."),
]

Ledger = Annotated[str | None, Option(metavar="URL", help="Your Ethereum JSON-RPC node, as the ledger.")]
Ipfs = Annotated[str | None, Option(metavar="URL", help="Your IPFS (Kubo) node's API, for the blobs.")]
Confirmations = Annotated[
    int | None,
    Option(metavar="N", help="The blocks after which an entry on Ethereum is final; 1 at first."),
]


def by_method(methods: Sequence[str] | None, assignments: Sequence[str] | None) -> dict[str, Settings]:
    """A key needs no method in front where only one method is named."""
    settings: dict[str, Settings] = {method: {} for method in methods or ()}
    for assignment in assignments or ():
        name, equals, value = assignment.partition("=")
        method, _, key = name.rpartition(".")
        if not method and len(settings) == 1:
            [method] = settings
        if not equals or method not in settings:
            raise BadInput(
                f"`--set {assignment}` is unclear; write METHOD.KEY=VALUE for a method that you name."
            )
        settings[method][key.replace("-", "_")] = _typed(value)
    return settings


def _typed(text: str) -> Setting:
    try:
        value: Setting = msgspec.json.decode(text.lower(), type=bool | int | float | None)
    except msgspec.DecodeError:
        return text
    return value
