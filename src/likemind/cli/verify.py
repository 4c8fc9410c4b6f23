"""A member's commands about the back ends: checking all that they hold, and choosing one's own nodes."""

from typing import Annotated

from click import Context

from likemind.cli.commands import Commands, Option
from likemind.cli.options import Confirmations, Ipfs, Ledger
from likemind.cli.output import Json, open_node, show, warn

PANEL = "Belong"
app = Commands()


@app.add(PANEL)
def verify(
    context: Context,
    head: Annotated[
        str | None, Option(metavar="HEIGHT:HASH", help="Another member's head, from their `status`.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Replay the ledger from its first entry, and check every signature and every live blob."""
    verdict = open_node(context).verify(head)
    lines = [f"No fault found. Entries checked: {verdict.entries:,}; live blobs: {verdict.blobs:,}."]
    if verdict.ignored:
        lines.append(f"Signed entries that broke a rule and changed nothing: {verdict.ignored:,}.")
    if head:
        lines.append("The other member's head lies in this history.")
    lines.append(f"Head {verdict.head}")
    show(verdict, as_json, [f"Also: {fault}" for fault in verdict.faults[1:]] if verdict.faults else lines)
    if verdict.faults:
        warn(verdict.faults[0])
        raise SystemExit(1)


@app.add(PANEL)
def servers(
    context: Context,
    ledger: Ledger = None,
    ipfs: Ipfs = None,
    confirmations: Confirmations = None,
    as_json: Json = False,
) -> None:
    """Show or change the Ethereum and IPFS nodes that this home uses."""
    used = open_node(context).servers(ledger=ledger, ipfs=ipfs, confirmations=confirmations)
    chain = (
        f"{used.ledger}, chain {used.chain}, contract {used.contract}, confirmations: {used.confirmations}"
    )
    lines = [f"Ledger  {chain if used.ledger else 'at the host'}", f"Blobs   {used.ipfs or 'at the host'}"]
    show(used, as_json, lines)
