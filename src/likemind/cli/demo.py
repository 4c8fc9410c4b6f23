"""`demo`: a whole community on this computer, run once or kept up for a newcomer to join."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from likemind.cli.belong import privacy_lines
from likemind.cli.commands import Commands, Option
from likemind.cli.output import Ipfs, Json, Ledger, say, show, warn
from likemind.errors import BadInput

if TYPE_CHECKING:
    from likemind.lab.demo import Demo

app = Commands()

SECONDS_BETWEEN_SYNCS = 2


@app.add("Try")
def demo(
    ratings: Annotated[
        str | None, Option(metavar="DATA", help="Real ratings, instead of made-up ones.")
    ] = None,
    members: Annotated[int | None, Option(metavar="N", help="How many members take part.")] = None,
    methods: Annotated[list[str] | None, Option("--method", metavar="M", help="The methods to run.")] = None,
    save: Annotated[Path | None, Option(metavar="DIR", help="Write every member's lists here.")] = None,
    ledger: Ledger = None,
    ipfs: Ipfs = None,
    serve: Annotated[
        bool, Option("--serve", help="Keep the club running, and print a link that joins it in a browser.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Run a whole community on this computer, with real rounds, and show one member's picks."""
    if serve:
        if methods or save or ledger or ipfs or as_json:
            raise BadInput("`--serve` goes with `--ratings` and `--members` only; leave out the rest.")
        _serve(ratings, members)
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TimeElapsedColumn

    from likemind.lab.demo import demo as run_demo

    columns = "{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    bars: dict[str, TaskID] = {}
    progress = Progress(*columns, console=Console(stderr=True), refresh_per_second=4)

    def advance(label: str, done: int, total: int) -> None:
        progress.start()  # not before, so that an error in the input stays one line
        if done == 0:
            bars[label] = progress.add_task(label, total=total)
        progress.update(bars[label], completed=done)

    try:
        result = run_demo(
            ratings,
            members=members,
            methods=methods or (),
            save=save,
            ledger=ledger,
            ipfs=ipfs,
            progress=advance,
        )
    finally:
        if bars:
            progress.stop()
    show(result, as_json, _story(result))


def _story(demo: Demo) -> Iterator[str]:
    from likemind.cli.choose import pick_lines

    who = "made-up members, with made-up ratings of" if demo.made_up else "members, who rated"
    yield ""
    yield f"An organiser, three trustees and {demo.members:,} {who} {demo.items:,} items."
    yield ""
    yield f"Member {demo.member}'s favourites, which never left their device"
    yield from (f"  {favourite.stars:g} stars  {favourite.label}" for favourite in demo.favourites)
    for method, picks in demo.picks.items():
        yield ""
        yield f"Their picks by {method}, among {demo.took_part[method]:,} members"
        yield from (
            f"  {line}" for line in (pick_lines(picks) if picks else ["None: too few members took part."])
        )
    yield ""
    yield "What left their device"
    yield from (f"  {line}" for line in privacy_lines(demo.privacy))
    for why in demo.left_out.values():
        yield ""
        yield f"Left out: {why}"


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
