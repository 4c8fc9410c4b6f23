"""What every command shares: its node, the `--json` flag, and printing that keeps text as text."""

import sys
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
from click import Context

from likemind.cli.commands import Option

if TYPE_CHECKING:
    from likemind.node.node import Node

Json = Annotated[bool, Option("--json", help="Print the result as JSON, and nothing else.")]

_DIRECTION_CONTROLS = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def open_node(context: Context) -> Node:
    """The node that `--home` names. It closes when the command ends."""
    from likemind.node.node import Node

    return context.with_resource(Node.open(context.obj))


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
