"""Commands that keep a home running and safe."""

import os
import re
import signal
import sys
import time
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Annotated

import click

from likemind.cli.commands import Argument, Commands, Option
from likemind.cli.output import Confirmations, Ipfs, Json, Ledger, say, show, warn
from likemind.errors import BadInput, Parameter

if TYPE_CHECKING:
    from likemind.member.backup import BackupInfo
    from likemind.node import Node


PANEL = "Belong"
app = Commands()


@app.add(PANEL)
def serve(
    node: Node,
    listen: Annotated[
        str | None, Option(metavar="HOST:PORT", help="Where a host listens from now on.")
    ] = None,
    port: Annotated[
        int | None, Option(min=0, max=65535, metavar="N", help="The loopback port of your page and its API.")
    ] = None,
    every: Annotated[
        float | None, Option(min=0.05, metavar="SECONDS", help="The time between syncs.")
    ] = None,
) -> None:
    """Serve your page, and keep doing this node's duties as host, trustee or member."""
    import logging
    import threading

    from likemind.serving import SECONDS_TO_STOP
    from likemind.web.serving import serving_page

    # News from the syncs waits here until everything listens. None ends the command.
    news: SimpleQueue[str | None] = SimpleQueue()

    def stop(*_: object) -> None:
        """Whatever is still at work after a moment is cut off, which every step is made to survive."""
        news.put(None)
        deadline = threading.Timer(SECONDS_TO_STOP, os._exit, [0])
        deadline.daemon = True
        deadline.start()

    class WithoutSecrets(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            return without_secrets(super().format(record))

    logging.basicConfig()
    logging.root.handlers[0].setFormatter(WithoutSecrets())
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    with node.serve(listen, every, news.put) as address, serving_page(node, port) as access:
        _log(f"Listening for members on {address}." if address else "Serving.")
        # Anything but a terminal may be a log, and the link holds the token.
        if sys.stdout.isatty():
            _log(f"Your page, for you alone: {access.link}")
        else:
            _log(f"Your page is on {access.url}; `likemind page` prints the link that opens it.")
        for line in iter(news.get, None):
            _log(without_secrets(line))


def _log(line: str) -> None:
    say(f"{time.strftime('%H:%M:%S')} {line}")
    sys.stdout.flush()


def without_secrets(text: str) -> str:
    """For text that may repeat an argument or come from a library. It loses invites and URLs' logins."""
    return re.sub(r"(?i)(?<=likemind1)[a-z2-7]{16,}|(?<=://)[^\s/]+(?=@)|(?<=#token=)\w+", "...", text)


@app.add(PANEL)
def page(node: Node, as_json: Json = False) -> None:
    """Print the link to your page, while `serve` runs. It is a secret: whoever has it can act as you."""
    from likemind.web.serving import page_of

    access = page_of(node)
    show({"link": access.link}, as_json, [access.link])


@app.add(PANEL)
def verify(
    node: Node,
    head: Annotated[
        str | None, Option(metavar="HEIGHT:HASH", help="Another member's head, from their `status`.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Replay the ledger from its first entry, and check every signature and every live blob."""
    verdict = node.verify(head)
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
    node: Node,
    ledger: Ledger = None,
    ipfs: Ipfs = None,
    confirmations: Confirmations = None,
    as_json: Json = False,
) -> None:
    """Show or change the Ethereum and IPFS nodes that this home uses."""
    used = node.servers(ledger=ledger, ipfs=ipfs, confirmations=confirmations)
    chain = (
        f"{used.ledger}, chain {used.chain}, contract {used.contract}, confirmations: {used.confirmations}"
    )
    lines = [f"Ledger  {chain if used.ledger else 'at the host'}", f"Blobs   {used.ipfs or 'at the host'}"]
    show(used, as_json, lines)


@app.add(PANEL)
def backup(
    node: Node,
    file: Annotated[Path, Argument(help="A new file to write.")],
    encrypt: Annotated[bool, Option("--encrypt/--no-encrypt", help="With this home's backup key.")] = True,
    as_json: Json = False,
) -> None:
    """Copy this home into one encrypted file. `serve` may keep running."""
    # A scheduled backup's output may go to a log.
    shows_key = sys.stdout.isatty() or node.device.home.recall("backup key", str) is None
    info = node.backup(file, encrypt)
    if not encrypt:
        advice = "Keep it private: whoever has it can read them and act as you."
    elif shows_key:
        advice = (
            f"Its key is {info.key}. Write that down, away from this device: nothing else opens the file."
        )
    else:
        advice = "Its key is the same as before, which `likemind backup-key` prints."
    show(info, as_json, [f"Wrote {file}: {_contents(info)}.", advice])


@app.add(PANEL, "backup-key")
def backup_key(node: Node, as_json: Json = False) -> None:
    """Print the key to this home's backups."""
    key = node.backup_key()
    show({"key": key}, as_json, [key])


@app.add(PANEL)
def restore(
    node: Node,
    file: Annotated[Path, Argument(help="What `backup` wrote.")],
    key: Annotated[
        str | None,
        Option(envvar="LIKEMIND_BACKUP_KEY", help="What `backup` printed. A terminal asks for it."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Fill a new home from a backup."""
    try:
        info = node.restore(file, key)
    except BadInput as error:
        if key or Parameter("key") not in error.parts or not sys.stdin.isatty():
            raise
        info = node.restore(file, click.prompt("The backup's key", err=True))
    lines = [f"Restored {_contents(info)}."]
    if info.community is None:
        lines.append(
            "These ratings shape your picks, but join no sum: the original may have spent their budget."
        )
    else:
        lines.append("Opt-in methods are off. Stop using the original, then run `likemind sync` here.")
    if info.hosting:
        lines.append(
            "Run `likemind serve`, and ask members to sync: they bring what happened since the backup."
        )
    show(info, as_json, lines)


@app.add("Organise")
def resume(node: Node, as_json: Json = False) -> None:
    """Let a restored host go on without waiting for more members."""
    node.resume()
    show({"resumed": True}, as_json, ["The host takes new entries again."])


def _contents(info: BackupInfo) -> str:
    ratings = f"{info.ratings:,} rating{'s' * (info.ratings != 1)}"
    if info.community is None:
        return ratings
    return f"{ratings}, and {'the whole' if info.hosting else 'your membership'} of {info.community}"
