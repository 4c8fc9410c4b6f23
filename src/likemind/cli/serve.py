"""`serve`: the command that keeps running."""

import signal
import sys
import time
from queue import SimpleQueue
from typing import Annotated

from click import Context

from likemind.cli.commands import Commands, Option
from likemind.cli.output import open_node, say

app = Commands()


@app.add("Belong")
def serve(
    context: Context,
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
    from likemind.web.serving import serving_page

    # News from the syncs waits here until everything listens. None ends the command.
    news: SimpleQueue[str | None] = SimpleQueue()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: news.put(None))
    node = open_node(context)
    with node.serve(listen, every, news.put) as address, serving_page(node, port) as access:
        _log(f"Listening for members on {address}." if address else "Serving.")
        _log(f"Your page, for you alone: {access.link}")
        for line in iter(news.get, None):
            _log(line)


def _log(line: str) -> None:
    say(f"{time.strftime('%H:%M:%S')} {line}")
    sys.stdout.flush()
