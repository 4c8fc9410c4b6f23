"""`backup` and `restore`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from click import Context

from likemind.cli.commands import Argument, Commands
from likemind.cli.output import Json, open_node, show

if TYPE_CHECKING:
    from likemind.node.backup import BackupInfo

app = Commands()


@app.add("Belong")
def backup(
    context: Context, file: Annotated[Path, Argument(help="A new file to write.")], as_json: Json = False
) -> None:
    """Copy this home into one file. `serve` may keep running."""
    info = open_node(context).backup(file)
    lines = [
        f"Wrote {file}: {_contents(info)}.",
        "Keep it private: whoever has it can read them and act as you.",
    ]
    show(info, as_json, lines)


@app.add("Belong")
def restore(
    context: Context, file: Annotated[Path, Argument(help="What `backup` wrote.")], as_json: Json = False
) -> None:
    """Fill a new home from a backup."""
    info = open_node(context).restore(file)
    lines = [
        f"Restored {_contents(info)}.",
        "These ratings shape your picks, but join no further sum: the original may have spent their budget.",
    ]
    if info.community is not None:
        lines.append("Opt-in methods are off. Stop using the original, then run `likemind sync` here.")
    if info.hosting:
        lines.append(f"Members who have seen more than {info.entries:,} entries must leave and join again.")
    show(info, as_json, lines)


def _contents(info: BackupInfo) -> str:
    ratings = f"{info.ratings:,} rating{'s' * (info.ratings != 1)}"
    if info.community is None:
        return ratings
    return f"{ratings}, and {'the whole' if info.hosting else 'your membership'} of {info.community}"
