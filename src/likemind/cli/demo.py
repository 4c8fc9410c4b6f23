"""`demo --serve`: the demo's club stays up, for a newcomer to join in a browser."""

import sys
import time
from typing import Any

import click

from likemind.cli.output import say, warn
from likemind.errors import BadInput

SECONDS_BETWEEN_SYNCS = 2


def add_serving(demo: click.Command) -> None:
    run_once = demo.callback
    assert run_once

    def run(serve: bool, **options: Any) -> None:
        if not serve:
            run_once(**options)
        elif any(value for name, value in options.items() if name not in ("ratings", "members")):
            raise BadInput("`--serve` goes with `--ratings` and `--members` only; leave out the rest.")
        else:
            _serve(options["ratings"], options["members"])

    words = "Keep the club running, and print a link that joins it in a browser."
    demo.params.append(click.Option(["--serve"], is_flag=True, help=words))
    demo.callback = run


def _serve(ratings: str | None, members: int | None) -> None:
    import signal

    from likemind.lab.demo import open_club
    from likemind.web.publishing import serving_app

    def tell(label: str, done: int, total: int) -> None:
        if done == 0:
            warn(f"{label}…")

    # So that the made-up homes are deleted.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with serving_app() as app, open_club(ratings, members, app, tell) as (stage, link):
        say("Open this in a browser on this computer to join the club. Ctrl-C ends it.", link)
        sys.stdout.flush()
        while True:
            stage.settle()
            time.sleep(SECONDS_BETWEEN_SYNCS)
