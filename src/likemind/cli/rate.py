"""Commands for a member's own ratings."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from likemind.cli.commands import Argument, Commands, Option
from likemind.cli.output import Json, show, table
from likemind.errors import BadInput

if TYPE_CHECKING:
    from likemind.catalogue.formats import Note
    from likemind.member.matches import Doubt
    from likemind.member.ratings import ImportReport, Rated
    from likemind.node import Node

app = Commands()

PANEL = "Rate"
ROWS_SHOWN = 5
_MATCH_ADVICE = "Say what one is with `likemind match YOUR_ID TITLE`, or `likemind match YOUR_ID --none`."

ItemText = Annotated[str, Argument(metavar="ITEM", help='An id or a title: tt0133093, "the matrix".')]
New = Annotated[bool, Option("--new", help="It is not in the catalogue; keep it on your New list.")]


@app.add(PANEL, "import")
def import_file(
    node: Node,
    file: Annotated[Path, Argument(help="A service's export, or a table of item and rating.")],
    scale: Annotated[
        str | None, Option(metavar="LOW:HIGH", help="A plain table's scale, if not the community's.")
    ] = None,
    profile: Annotated[
        str | None, Option(metavar="NAME", help="Whose ratings to take from a file with several people's.")
    ] = None,
    plays: Annotated[bool, Option("--plays", help="Turn play counts into ratings.")] = False,
    watchlist: Annotated[
        bool, Option("--watchlist", help="Rows without a rating are your watchlist.")
    ] = False,
    every_row: Annotated[bool, Option("--all", help="List every row that needs a look.")] = False,
    as_json: Json = False,
) -> None:
    """Import ratings from Letterboxd, IMDb, Goodreads, another service or a plain table."""
    report = node.import_file(file, scale=scale, profile=profile, plays=plays, watchlist=watchlist)
    show(report, as_json, _report_lines(report, len(node.catalogue) > 0, None if every_row else ROWS_SHOWN))


@app.add(PANEL)
def export(
    node: Node,
    file: Annotated[Path | None, Argument(help="A new file to write, instead of printing.")] = None,
    as_json: Json = False,
) -> None:
    """Write what you have rated, seen, hidden or put on your watchlist as CSV, which `import` reads back."""
    if file is None and as_json:
        show(list(dict.fromkeys(node.ratings() + node.hidden() + node.watchlist())), True, [])
    elif file is None:
        show(None, False, node.export().removesuffix("\n").split("\n"))
    else:
        text = node.export()
        try:
            descriptor = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        except FileExistsError:
            raise BadInput(f"{file} already exists; delete it or choose another name.") from None
        with os.fdopen(descriptor, "w", encoding="utf-8", newline="") as stream:
            stream.write(text)
        show({"file": file}, as_json, [f"Wrote {file}."])


@app.add(PANEL)
def search(
    node: Node,
    text: Annotated[list[str], Argument(help="Words of a title, or an id.")],
    n: Annotated[int, Option("-n", min=1, help="How many to show.")] = 10,
    as_json: Json = False,
) -> None:
    """Find items in the catalogue."""
    found = node.search(" ".join(text), n)
    show(found, as_json, _rows(found) or ["Nothing found; try fewer words."])


@app.add(PANEL, ignore_unknown_options=True)  # or a negative rating would be taken for an option
def rate(
    node: Node,
    item: ItemText,
    stars: Annotated[str, Argument(help="On the community's scale: 0.5 to 5 unless it chose another.")],
    new: New = False,
    as_json: Json = False,
) -> None:
    """Rate an item, or change its rating."""
    import math

    from likemind.catalogue.formats.cells import parse_rating

    if math.isnan(rating := parse_rating(stars, node.scale.high)):
        raise BadInput(
            f"'{stars}' is not a rating; give a number from {node.scale.low:g} to {node.scale.high:g}."
        )
    rated = node.rate(item, rating, new=new, typed=not as_json)
    waits = " It waits on your New list." if len(node.catalogue) and not rated.listed else ""
    show(rated, as_json, [f"Rated {rated.label}: {rating:g} of {node.scale.high:g}.{waits}"])


@app.add(PANEL)
def unrate(node: Node, item: ItemText, as_json: Json = False) -> None:
    """Remove a rating."""
    rated = node.unrate(item, typed=not as_json)
    show(rated, as_json, [f"Removed your rating of {rated.label}."])


@app.add(PANEL)
def hide(node: Node, item: ItemText, new: New = False, as_json: Json = False) -> None:
    """Never recommend an item: you are not interested."""
    rated = node.hide(item, new=new, typed=not as_json)
    show(rated, as_json, [f"{rated.label} will not be recommended; `likemind unhide` undoes this."])


@app.add(PANEL)
def unhide(node: Node, item: ItemText, as_json: Json = False) -> None:
    """Let a hidden or seen item be recommended again."""
    rated = node.unhide(item, typed=not as_json)
    show(rated, as_json, [f"{rated.label} is no longer hidden."])


@app.add(PANEL)
def ratings(
    node: Node,
    new: Annotated[bool, Option("--new", help="Only your New list: what the catalogue lacks.")] = False,
    hidden: Annotated[bool, Option("--hidden", help="What you hid or saw without rating.")] = False,
    as_json: Json = False,
) -> None:
    """List your ratings, in stars out of 5."""
    found = [each for each in (node.hidden() if hidden else node.ratings()) if not (new and each.listed)]
    nothing = (
        "None." if new or hidden else "No ratings yet; add some with `likemind import` or `likemind rate`."
    )
    show(found, as_json, _rows(found) or [nothing])


@app.add(PANEL)
def watchlist(node: Node, as_json: Json = False) -> None:
    """List what you want to see, read or hear. `recommend --watchlist` ranks it."""
    found = node.watchlist()
    show(
        found, as_json, _rows(found) or ["Nothing yet; add to it with `likemind want` or `likemind import`."]
    )


@app.add(PANEL)
def want(node: Node, item: ItemText, new: New = False, as_json: Json = False) -> None:
    """Put an item on your watchlist."""
    rated = node.want(item, new=new, typed=not as_json)
    show(rated, as_json, [f"{rated.label} is on your watchlist."])


@app.add(PANEL)
def unwant(node: Node, item: ItemText, as_json: Json = False) -> None:
    """Take an item off your watchlist."""
    rated = node.unwant(item, typed=not as_json)
    show(rated, as_json, [f"{rated.label} is off your watchlist."])


@app.add(PANEL)
def undo(node: Node, as_json: Json = False) -> None:
    """Take back your latest rating, import, match or other change. Repeat it to go further back."""
    undone = node.undo()
    more = len(undone.items) - ROWS_SHOWN
    lines = [f"Undid `{undone.act}`. As it is now:", *_rows(undone.items[:ROWS_SHOWN])]
    show(undone, as_json, lines + [f"and {more:,} more"] * (more > 0))


@app.add(PANEL)
def match(
    node: Node,
    items: Annotated[
        list[str] | None, Argument(metavar="[YOURS [ITS]]", help="One of your items, and what it is.")
    ] = None,
    accept: Annotated[
        bool, Option("--accept", help="These items, or all in doubt, are the first item on offer.")
    ] = False,
    none: Annotated[
        bool, Option("--none", help="These items, or all in doubt, are not what is matched or offered.")
    ] = False,
    new: Annotated[bool, Option("--new", help="ITS is a title that the catalogue lacks.")] = False,
    every: Annotated[bool, Option("--all", help="List every match, the loose ones first.")] = False,
    as_json: Json = False,
) -> None:
    """List doubtful matches with the catalogue, or accept or correct matches."""
    items = items or []
    if accept + none + new + every > 1 or (every and items):
        raise BadInput("Give only one of --accept, --none, --new and --all, and no item with --all.")
    if every:
        found = node.matches()
        rows = [(each.item.label, each.item.id, each.to.label, str(each.how)) for each in found]
        lines = [*table(["Yours", "Your id", "Is taken to be", "By"], rows), _MATCH_ADVICE]
        show(found, as_json, lines if rows else ["Nothing is matched."])
    elif accept or (none and len(items) != 1):
        choices = _accepted(node.doubts(), items) if accept else dict.fromkeys(items or _ids(node.doubts()))
        settled, left = node.match_all(choices), len(node.doubts())
        lines = [
            f"{item} is now {rated.label}." for item, rated in zip(choices, settled, strict=True) if accept
        ]
        tally = f"Settled: {len(settled):,}, which `likemind undo` takes back. Still in doubt: {left:,}."
        show(settled, as_json, [*lines, tally])
    elif len(items) == 2 - none:
        rated = node.match(items[0], None if none else items[1], new=new)
        outcome = "stays on your New list" if none else f"is now {rated.label}"
        show(rated, as_json, [f"{items[0]} {outcome}."])
    elif items or new:
        raise BadInput("Give one of your items, and after it either the catalogue's item or --none.")
    else:
        doubts = node.doubts()
        rows = [(d.item.label, d.item.id, each.label, each.id) for d in doubts for each in d.candidates]
        advice = "`likemind match --accept` takes each first offer that has no rival."
        lines = [*table(["Yours", "Your id", "May be", "Its id"], rows), _MATCH_ADVICE, advice]
        show(doubts, as_json, lines if rows else ["No match is in doubt."])


def _ids(doubts: Sequence[Doubt]) -> list[str]:
    return [doubt.item.id for doubt in doubts]


def _accepted(doubts: Sequence[Doubt], items: Sequence[str]) -> dict[str, str | None]:
    offers = {doubt.item.id: doubt.candidates[0].id for doubt in doubts if doubt.likely}
    for item in items:
        if item not in offers:
            raise BadInput(
                f"'{item}' is not the id of an item with one offer that fits best; see `likemind match`."
            )
    return {item: offers[item] for item in items or offers}


def _rows(items: Sequence[Rated]) -> list[str]:
    def state(item: Rated) -> str:
        if item.stars is not None:
            return f"{item.stars:.3g}" + (" (hidden)" if item.hidden else "")
        return "hidden" if item.hidden else "watchlist" if item.wanted else "seen" if item.seen else ""

    rows = [(state(item), item.label, "" if item.id == item.label else item.id) for item in items]
    return table(["Stars", "Item", "Id"], rows) if rows else []


def _report_lines(report: ImportReport, has_catalogue: bool, most: int | None) -> Iterator[str]:
    yield (
        f"Read {report.ratings:,} rating{'s' * (report.ratings != 1)} ({report.service}): "
        f"{report.added:,} new, {report.changed:,} changed, {report.unchanged:,} as before."
    )
    if has_catalogue:
        yield f"In the catalogue: {report.matched:,}."
    if report.plays:
        yield f"Skipped {report.plays:,} plays, which are not ratings; add --plays to rate by play count."
    sections: list[tuple[str, list[Note]]] = [
        ("Could not be read", report.rejected),
        ("Doubtful matches, which `likemind match` settles", report.doubtful),
        ("Matched loosely, which `likemind match --all` lists", report.loose),
        ("Not in the catalogue, so on your New list", report.unmatched if has_catalogue else []),
        ("Older than your own rating, which stands", report.outdated),
        ("Replaced by a later row", report.repeats),
        ("Episodes and seasons, set aside", report.episodes),
        ("Skipped, having no rating", report.unrated),
    ]
    for heading, notes in sections:
        if notes:
            yield f"{heading}: {len(notes):,}"
            yield from (f"  {note}" for note in notes[:most])
            if most is not None and len(notes) > most:
                yield f"  and {len(notes) - most:,} more, which --all lists"
    if report.wanted:
        yield f"On your watchlist, which `likemind recommend --watchlist` ranks: {report.wanted:,}."
    if report.changed:
        yield "`likemind undo` brings back the ratings that this replaced."
    if report.seen:
        yield f"Remembered as seen, and never recommended: {report.seen:,}."
