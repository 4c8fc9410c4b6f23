"""Commands that say what to try next."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

from likemind.cli.commands import Argument, Commands, Option
from likemind.cli.output import Json, show, table
from likemind.errors import BadInput

if TYPE_CHECKING:
    from likemind.member.ranker import Pick, Years
    from likemind.node import Node

app = Commands()

PANEL = "Choose"
_ITEM_HELP = 'An id or a title: tt0133093, "the matrix".'
_YEARS = re.compile(r"(\d{1,4})?\s*(?:[-–:]|\.\.)\s*(\d{1,4})?", re.ASCII)
_NAMES = {"model": "", "popular": "popular", "genres": "genres", "catalogue": "catalogue"}
_NAMES |= {"unlisted": "not in the catalogue", "unknown": "unclear"}
_SOURCES = {
    "popular": "popular: widely liked. Picks become your own once the model knows something that you like.",
    "catalogue": "catalogue: too few have rated these, so they follow from public facts and your ratings.",
    "genres": "genres: too few have rated that item to say more than which genres these share with it.",
}

Count = Annotated[int, Option("-n", "--number", help="How many to list.")]
Genres = Annotated[
    list[str] | None, Option("--genre", metavar="GENRE", help="Only this genre. Repeat it for more.")
]
Span = Annotated[
    str | None, Option("--years", "--year", metavar="YEARS", help="1999, 1990s, 1990-2005 or 2015-.")
]
Method = Annotated[
    str | None, Option(metavar="M", help="One method alone: model, or one that you have turned on.")
]


@app.add(PANEL)
def recommend(
    node: Node,
    n: Count = 10,
    method: Method = None,
    genres: Genres = None,
    years: Span = None,
    variety: Annotated[float, Option(help="From 0, the best scores, to 1, the most unlike.")] = 0.0,
    discover: Annotated[bool, Option("--discover", help="Less obvious titles that still fit.")] = False,
    watchlist: Annotated[bool, Option("--watchlist", help="Choose from your watchlist.")] = False,
    among: Annotated[
        list[str] | None, Option(metavar="ITEM", help="Choose from these. Repeat it for each.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List what you are likely to enjoy, and which of your ratings say so."""
    picks = node.recommend(
        n,
        method=method,
        genres=genres or (),
        years=span_of(years),
        variety=variety,
        among=among,
        watchlist=watchlist,
        discover=discover,
        typed=not as_json,
    )
    show(picks, as_json, pick_lines(picks))


@app.add(PANEL)
def estimate(
    node: Node,
    items: Annotated[list[str], Argument(metavar="ITEM...", help=_ITEM_HELP)],
    method: Method = None,
    as_json: Json = False,
) -> None:
    """Rank a few titles by the stars that you would give. JSON keeps the order given."""
    picks = node.estimate(items, method=method, typed=not as_json)
    ranked = sorted(picks, key=lambda pick: (-(pick.stars or 0), -pick.score))
    show(picks, as_json, pick_lines(ranked, scored=True))


@app.add(PANEL)
def similar(
    node: Node,
    item: Annotated[str, Argument(metavar="ITEM", help=_ITEM_HELP)],
    n: Count = 10,
    as_json: Json = False,
) -> None:
    """List more like this, among what you have not rated."""
    picks = node.similar(item, n, typed=not as_json)
    show(picks, as_json, pick_lines(picks))


def pick_lines(picks: Sequence[Pick], scored: bool = False) -> Iterator[str]:
    """With `scored`, an opt-in method's picks show its score, which may be all that it has to say."""
    if not picks:
        yield "Nothing is left that fits and that you have not rated, seen or hidden."
        return
    rows = [
        (place, pick.label, None if pick.stars is None else f"{pick.stars:.1f}", _why(pick, scored))
        for place, pick in enumerate(picks, 1)
    ]
    yield from table(("", "Title", "Stars", "Why" if any(row[-1] for row in rows) else ""), rows)
    if notes := [
        note for source, note in _SOURCES.items() if any(p.source == source and not p.reason for p in picks)
    ]:
        yield from ("", *notes)
    yield from (pick.problem for pick in picks if pick.problem)


def _why(pick: Pick, scored: bool) -> str:
    liked = f"you liked {' and '.join(pick.because[:2])}" if pick.because else ""
    source = _NAMES.get(pick.source, f"{pick.source}, score {pick.score:.3g}" if scored else pick.source)
    return "; ".join(filter(None, (pick.reason or source, liked)))


def span_of(text: str | None) -> Years | None:
    if text is None:
        return None
    text = text.strip()
    if re.fullmatch(r"\d{3}0s", text, re.ASCII):
        return int(text[:4]), int(text[:4]) + 9
    found = _YEARS.fullmatch(f"{text}-{text}" if text.isdecimal() else text)
    if not found or not any(found.groups()):
        raise BadInput(f"'{text}' is not a span of years; write 1999, 1990s, 1990-2005 or 2015-.")
    first, last = (None if year is None else int(year) for year in found.groups())
    return first, last
