"""The commands of a poll by secret ballot."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from msgspec import convert

from likemind.cli.choose import PANEL, Genres, Span, span_of
from likemind.cli.commands import Argument, Commands, Option
from likemind.cli.output import Json, Yes, agrees, show, table, warn
from likemind.errors import BadInput, NotReady, Step

if TYPE_CHECKING:
    from likemind.member.polls import Ballot, PollReport
    from likemind.node import Node

app = Commands()
poll_app = Commands("poll", help="Choose something together, by secret ballot.")
app.attach(poll_app, PANEL)

Id = Annotated[str, Argument(metavar="ID")]
_PHASES = {
    "open": "is open",
    "casting": "is collecting its ballots",
    "counting": "is being counted",
    "done": "is done",
    "spoiled": "was spoiled: a voter sent something that is no ballot",
    "lapsed": "ended after a week without a count",
}


def _titles(flag: str, help: str, metavar: str = "TITLE") -> Option:
    return Option(flag, metavar=metavar, help=f"{help} Repeat it for more.")


@poll_app.add(name="open")
def open_poll(
    node: Node,
    titles: Annotated[list[str] | None, Argument(metavar="TITLE...")] = None,
    watchlist: Annotated[bool, Option("--watchlist", help="Add your watchlist, for all to see.")] = False,
    suggest: Annotated[int, Option(metavar="N", help="Add this many well-known titles.")] = 0,
    genres: Genres = None,
    years: Span = None,
    new: Annotated[bool, Option("--new", help="Allow titles that the catalogue lacks.")] = False,
    as_json: Json = False,
) -> None:
    """Open a poll of up to 40 titles, and print its id."""
    poll = node.open_poll(
        titles or (),
        watchlist=watchlist,
        suggest=suggest,
        genres=genres or (),
        years=span_of(years),
        new=new,
        typed=not as_json,
    )
    if not as_json:
        warn(
            *(f"  {title.label}" for title in poll.titles), f"Each voter runs `likemind poll vote {poll.id}`."
        )
    show(poll, as_json, [poll.id])


@poll_app.add()
def vote(
    node: Node,
    poll: Id,
    stars: Annotated[list[str] | None, _titles("--stars", "Your own stars, to 5.", "TITLE=STARS")] = None,
    seen: Annotated[list[str] | None, _titles("--seen", "You have seen it.")] = None,
    unseen: Annotated[list[str] | None, _titles("--unseen", "You have not.")] = None,
    hated: Annotated[list[str] | None, _titles("--not-for-me", "You would hate it.")] = None,
    fine: Annotated[list[str] | None, _titles("--fine", "You would not.")] = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Show the ballot that your ratings fill in, with any changes, and vote."""
    from likemind.member.ballots import Change
    from likemind.member.polls import DISCLOSURE

    said: dict[str, dict[str, float]] = {}
    for option in stars or ():
        title, _, number = option.rpartition("=")
        try:
            said.setdefault(title, {})["stars"] = float(number.replace(",", "."))
        except ValueError:
            raise BadInput(f"{option!r} gives no stars; write it as TITLE=4.5.") from None
    for titles, field, value in (
        (seen, "seen", True),
        (unseen, "seen", False),
        (hated, "hates", True),
        (fine, "hates", False),
    ):
        for title in titles or ():
            said.setdefault(title, {})[field] = value
    changes = convert(said, dict[str, Change])
    # Without a person's pause between the two, the host could time the filling in of a preview.
    preview = [] if yes else _ballot_lines(ballot := node.ballot(poll, changes))
    if not agrees([*preview, DISCLOSURE], "Vote?", yes, as_json):
        raise NotReady(t"Nothing was sent; {Step('confirm')} to vote.")
    if preview:  # a new model may have come since
        changes = {line.id: Change(line.stars, line.seen, line.hates) for line in ballot.lines}
    cast = node.vote(poll, changes)
    done = "You have voted. Once the poll closes, sync until it is counted."
    show(cast, as_json, [done] if preview else ["", *_ballot_lines(cast), done])


@poll_app.add()
def close(
    node: Node,
    poll: Id,
    drop_absent: Annotated[
        bool, Option("--drop-absent", help="Count again now, without those who have cast nothing.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Take no more votes, and start the count."""
    report = node.close_poll(poll, drop_absent=drop_absent)
    show(report, as_json, _report_lines(report))


@poll_app.add()
def cancel(node: Node, poll: Id, as_json: Json = False) -> None:
    """End a poll without any totals."""
    node.cancel_poll(poll)
    show({"cancelled": poll}, as_json, ["The poll is cancelled."])


@poll_app.add(name="show")
def show_poll(node: Node, poll: Id, as_json: Json = False) -> None:
    """Show a poll's titles, best first once it is counted."""
    report = node.poll(poll)
    show(report.titles, as_json, _report_lines(report))


@poll_app.add(name="list")
def list_polls(node: Node, as_json: Json = False) -> None:
    """List the latest polls."""
    polls = node.polls()
    rows = [(p.id, p.phase, len(p.voters), p.opener, "; ".join(t.label for t in p.titles[:3])) for p in polls]
    lines = table(("Id", "State", "Voters", "Opened by", "First titles"), rows)
    show(polls, as_json, lines if polls else ["There are no polls yet."])


def _ballot_lines(ballot: Ballot) -> list[str]:
    rows = [(x.label, f"{x.stars:.1f}", "yes" * x.seen, "yes" * x.hates) for x in ballot.lines]
    return [*table(("Title", "Stars", "Seen it", "Not for me"), rows), ""]


def _report_lines(poll: PollReport) -> Iterator[str]:
    yield f"Poll {poll.id} {_PHASES[poll.phase]}. Voters: {', '.join(poll.voters) or 'none yet'}."
    if poll.dropped:
        yield f"It started again without {', '.join(poll.dropped)}."
    if poll.awaited:
        yield f"It waits for a sync from {', '.join(poll.awaited)}."
    rows = [
        (t.label + " *" * t.held_back, None if t.stars is None else f"{t.stars:.1f}", t.seen, t.hates)
        for t in poll.titles
    ]
    if poll.phase == "done":
        yield from table(("Title", "Stars", "Have seen it", "Would hate it"), rows)
    else:
        yield from (f"  {label}" for label, *_ in rows)
    if any(title.held_back for title in poll.titles):
        yield "* Nearly the same people voted on this before. New totals would give a ballot away."
