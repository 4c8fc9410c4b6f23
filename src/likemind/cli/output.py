"""What commands share: common options, and printing that keeps text as text."""

import sys
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import click
import msgspec

from likemind.cli.commands import Option
from likemind.errors import BadInput, LikemindError, Parameter, Step

if TYPE_CHECKING:
    from likemind.protocol.charter import Setting, Settings

Json = Annotated[bool, Option("--json", help="Print the result as JSON, and nothing else.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Agree without being asked.")]

_DIRECTION_CONTROLS = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


COMMANDS = {
    "sync": "sync",
    "ready": "sync --ready",
    "join": "join INVITE",
    "create": "create NAME",
    "leave": "leave",
    "agree": "agree",
    "share": "share",
    "allow": "amend --allow",
    "status": "status",
    "search": "search",
    "ratings": "ratings",
    "hidden": "ratings --hidden",
    "watchlist": "watchlist",
    "doubts": "match",
    "servers": "servers",
    "members": "members",
    "proposals": "catalogue proposals",
    "add-items": "catalogue add FILE",
    "invite-trustee": "invite --trustee",
    "replace-trustee": "amend --trustee",
    "lower-batch": "amend --min-batch N --abandon",
    "serve": "serve",
    "resume": "resume",
    "polls": "poll list",
    "rounds": "round status",
    "open-round": "round open",
    "close-round": "round close",
    "abandon-round": "round abandon",
}
"""What takes each of `errors.STEPS`."""


def command_for(step: Step) -> str:
    return f"likemind {COMMANDS[step.name]} {step.subject}".rstrip()


def worded(error: LikemindError) -> str:
    """The error's line, with its cures as commands and options."""

    def words(part: str | Step | Parameter) -> str:
        if isinstance(part, Parameter):
            return f"`--{part.name.replace('_', '-')}`"
        if part == Step("confirm"):
            return "answer yes, or pass `--yes`,"
        return f"run `{command_for(part)}`" if isinstance(part, Step) else part

    return "".join(map(words, error.parts))


def plain(text: object) -> str:
    """Titles and names come from other people: none may steer the terminal or start a line."""
    line = str(text)
    if line.isprintable():
        return line
    return "".join(
        " " if unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") or c in _DIRECTION_CONTROLS else c
        for c in line
    )


def say(*lines: object) -> None:
    for line in lines:
        print(plain(line))


def warn(*lines: object) -> None:
    for line in lines:
        print(plain(line), file=sys.stderr)


def agrees(lines: Iterable[str], question: str, yes: bool, as_json: bool) -> bool:
    """The lines are shown even with `--yes`."""
    (warn if as_json else say)(*lines)
    try:
        return yes or click.confirm(question, err=True)
    except click.Abort:
        warn("")
        return False


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    cells = [list(headings)] + [["" if cell is None else plain(cell) for cell in row] for row in rows]
    widths = [max(_width(row[column]) for row in cells) for column in range(len(headings))]
    return [
        "  ".join(
            cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)
        ).rstrip()
        for row in cells
    ]


def show(result: object, as_json: bool, lines: Iterable[object]) -> None:
    """Print `result` as JSON, or else `lines` for a person."""
    if as_json:
        import json

        # The standard encoder escapes everything outside ASCII, terminal controls included.
        print(json.dumps(msgspec.json.decode(msgspec.json.encode(result, enc_hook=_as_json)), indent=2))
    else:
        say(*lines)


def _as_json(value: object) -> object:
    if isinstance(value, Path):
        return str(value)
    raise NotImplementedError


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c))


Set = Annotated[
    list[str] | None, Option("--set", metavar="[METHOD.]KEY=VALUE", help="A setting of an opt-in method.")
]


def unlisted(_context: object, parameter: click.Parameter, value: str | None) -> str | None:
    """`-` asks for the value, since every user of a computer can list its commands' arguments."""
    if value != "-":
        return value
    if sys.stdin.isatty():
        return str(click.prompt(str(parameter.name).capitalize(), hide_input=True, err=True))
    return sys.stdin.readline().strip()


Ledger = Annotated[
    str | None, Option(metavar="URL", callback=unlisted, help="Your Ethereum JSON-RPC node, as the ledger.")
]
Ipfs = Annotated[
    str | None, Option(metavar="URL", callback=unlisted, help="Your IPFS (Kubo) node's API, for the blobs.")
]
Confirmations = Annotated[
    int | None, Option(metavar="N", help="The blocks after which an entry on Ethereum is final; 1 at first.")
]


def assignments(options: Sequence[str] | None) -> dict[str, str]:
    pairs = {}
    for option in options or ():
        name, _, value = (part.strip() for part in option.partition("="))
        if not name or not value:
            raise BadInput(f"{option!r} lacks a name or a value; write it as NAME=VALUE.")
        if name in pairs:
            raise BadInput(f"{name} is given twice; give it once.")
        pairs[name] = value
    return pairs


def by_method(methods: Sequence[str] | None, options: Sequence[str] | None) -> dict[str, Settings]:
    """A key needs no method in front where only one method is named."""
    settings: dict[str, Settings] = {method: {} for method in methods or ()}
    for name, value in assignments(options).items():
        method, _, key = name.rpartition(".")
        if not method and len(settings) == 1:
            [method] = settings
        if method not in settings:
            raise BadInput(f"`--set {name}` is unclear; write METHOD.KEY=VALUE for a method that you name.")
        settings[method][key.replace("-", "_")] = _typed(value)
    return settings


def _typed(text: str) -> Setting:
    try:
        value: Setting = msgspec.json.decode(text.lower(), type=bool | int | float | None)
    except msgspec.DecodeError:
        return text
    return value
