"""The catalogue's commands: members propose items, and the organiser adds them."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from msgspec.structs import asdict

from likemind.cli.commands import Argument, Commands, Option
from likemind.cli.output import Json, show, table
from likemind.errors import BadInput

if TYPE_CHECKING:
    from likemind.node import Node

app = Commands()
catalogue_app = Commands("catalogue", help="Add items to the catalogue, and decide on members' proposals.")
app.attach(catalogue_app, "Organise")

Numbers = Annotated[list[int] | None, Argument(help="The proposals' numbers; all of them if none is given.")]
MostTitles = Annotated[
    int | None,
    Option(
        metavar="N",
        help="The most titles to take from each source; by default 20,000 of IMDb's or a starter's.",
    ),
]


@app.add("Rate")
def propose(
    node: Node,
    items: Annotated[
        list[str] | None, Argument(metavar="TITLE...", help="Titles that the catalogue lacks.")
    ] = None,
    everything: Annotated[
        bool, Option("--all", help="Everything that you rated outside the catalogue.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Ask the organiser to add items. Every member can see that you asked, but not your ratings."""
    if not (items or everything):
        new_list = node.device.library.new_list()
        advice = "Nothing was sent. Name the titles to propose, or pass `--all`."
        show(
            new_list,
            as_json,
            [f"On your New list: {len(new_list):,}", *(f"  {item.label}" for item in new_list), advice],
        )
        return
    result = node.propose(None if everything else items)
    lines = [f"Proposed {item.label}" for item in result.proposed]
    lines += [f"In the catalogue already: {result.listed_already:,}."] if result.listed_already else []
    show(
        result,
        as_json,
        lines + ([] if result.sent else ["The host is away; the next `likemind sync` sends them."]),
    )


@catalogue_app.add()
def add(
    node: Node,
    items: Annotated[
        list[str],
        Argument(metavar="FILE|TITLE...", help="IMDb's files, a table, an export, a list, or titles."),
    ],
    titles: Annotated[
        bool, Option("--titles", help="The arguments are titles, whatever they look like.")
    ] = False,
    most_titles: MostTitles = None,
    as_json: Json = False,
) -> None:
    """Add items, and refresh or correct those that the catalogue has already."""
    from likemind.catalogue.formats.downloads import NAMED
    from likemind.catalogue.item import split_year

    wanted: list[str | Path] = []
    for text in items:
        # The catalogue is for ever, so a mistyped file name must not become a title.
        is_source = os.path.exists(text) or text in NAMED  # noqa: PTH110 (Path's raises on a long title)
        is_title = titles or (split_year(text)[1] is not None and not is_source)
        if not (is_title or is_source):
            raise BadInput(f"There is no file `{text}`; check the path, or pass `--titles` if it is a title.")
        wanted.append(text if is_title else Path(text))
    change = node.update_catalogue(wanted, most_titles)
    line = (
        f"Added {len(change.added):,} and updated {change.updated:,}. The catalogue has {change.catalogue:,}."
    )
    show(asdict(change) | {"added": len(change.added)}, as_json, [*change.notes, line])


@catalogue_app.add()
def proposals(node: Node, as_json: Json = False) -> None:
    """List the items that members have proposed."""
    waiting = node.proposals()
    rows = [(proposal.number, proposal.item.label, proposal.by or "anonymous") for proposal in waiting]
    show(waiting, as_json, table(["Number", "Item", "From"], rows) if rows else ["No proposals are waiting."])


@catalogue_app.add()
def admit(
    node: Node,
    numbers: Numbers = None,
    everything: Annotated[bool, Option("--all", help="The same as giving no numbers.")] = False,
    as_json: Json = False,
) -> None:
    """Add proposed items to the catalogue."""
    new = node.admit(None if everything else numbers or None)
    show(new, as_json, [f"Items added to the catalogue: {len(new):,}."])


@catalogue_app.add()
def decline(node: Node, numbers: Numbers = None, as_json: Json = False) -> None:
    """Take proposals off the list without adding them."""
    count = node.decline(numbers or None)
    show({"declined": count}, as_json, [f"Proposals declined: {count:,}."])
