"""`serve`: the command that keeps running."""

import signal
import sys
import threading
import time
from typing import Annotated

import typer
from typer import Context, Option

from likemind.cli.output import open_node, say

app = typer.Typer()


@app.command(rich_help_panel="Belong")
def serve(
    context: Context,
    listen: Annotated[
        str | None, Option(metavar="HOST:PORT", help="Where a host listens from now on.")
    ] = None,
    every: Annotated[
        float | None, Option(min=0.05, metavar="SECONDS", help="The time between syncs.")
    ] = None,
) -> None:
    """Keep doing this node's duties, as host, trustee or member, until it is stopped."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with open_node(context).serve(listen, every, _log) as address:
        _log(f"Listening for members on {address}." if address else "Serving.")
        stop.wait()


def _log(line: str) -> None:
    say(f"{time.strftime('%H:%M:%S')} {line}")
    sys.stdout.flush()
