"""The command line. Commands import what they need when they run, so that each starts quickly."""

import atexit
import gc
import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from likemind.cli import (
    backup,
    belong,
    catalogue,
    choose,
    neighbours,
    organise,
    rate,
    serve,
    study,
    trial,
    verify,
)
from likemind.cli.output import warn
from likemind.errors import LikemindError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
for group in (trial, organise, belong, serve, verify, backup, rate, catalogue, choose, neighbours, study):
    app.add_typer(group.app)


@app.callback(invoke_without_command=True)
def choose_home(
    context: typer.Context,
    home: Annotated[
        Path, typer.Option(envvar="LIKEMIND_HOME", metavar="DIR", help="The folder that holds this node.")
    ] = Path("~/.likemind"),
) -> None:
    """Recommendations for a community whose members keep their ratings to themselves."""
    context.obj = home
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())


def main() -> None:
    # Most commands are over before a collection could free anything.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a title must not stop a terminal that cannot show it
    try:
        sys.exit(app(standalone_mode=False, prog_name="likemind"))
    except LikemindError as error:
        warn(error)
        sys.exit(1)
    except typer.Abort:
        warn("Stopped; nothing was changed.")
        sys.exit(1)
    except typer.TyperException as error:
        warn(f"{error.format_message()} See `likemind --help`.")
        sys.exit(2)
    except OSError as error:
        warn(f"{error}; check the path, its permissions and the disk's free space.")
        sys.exit(1)
