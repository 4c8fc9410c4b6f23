"""The command line. Commands import what they need when they run, so that each starts quickly."""

import atexit
import gc
import io
import sys
from pathlib import Path
from typing import Annotated

import click

from likemind.cli import belong, catalogue, choose, demo, neighbours, organise, poll, rate, study, upkeep
from likemind.cli.commands import Commands, Option, parts
from likemind.cli.output import warn, worded
from likemind.cli.upkeep import without_secrets
from likemind.errors import LikemindError


def choose_home(
    home: Annotated[
        Path, Option(envvar="LIKEMIND_HOME", metavar="DIR", help="The folder that holds this node.")
    ] = Path("~/.likemind"),
) -> None:
    """Recommendations for a community whose members keep their ratings to themselves."""
    context = click.get_current_context()
    context.obj = home
    if context.invoked_subcommand is None:
        click.echo(context.get_help())


app = Commands(invoke_without_command=True, **parts(choose_home))
for group in (organise, belong, upkeep, rate, catalogue, choose, poll, neighbours, study, demo):
    for name, command in group.app.commands.items():
        app.attach(command, group.app.panels[name])


def main() -> None:
    # Most commands are over before a collection could free anything.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a title must not stop a terminal that cannot show it
    try:
        sys.exit(app(standalone_mode=False, prog_name="likemind"))
    except KeyboardInterrupt:
        sys.exit(130)
    except LikemindError as error:
        warn(without_secrets(worded(error)))
        sys.exit(1)
    except click.Abort as error:
        if isinstance(error.__cause__, KeyboardInterrupt):
            sys.exit(130)
        warn("Stopped; nothing was changed.")
        sys.exit(1)
    except click.ClickException as error:
        warn(f"{without_secrets(error.format_message())} See `likemind --help`.")
        sys.exit(2)
    except OSError as error:
        warn(without_secrets(f"{error}; check the path, its permissions and the disk's free space."))
        sys.exit(1)
