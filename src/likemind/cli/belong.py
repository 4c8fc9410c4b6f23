"""A member's commands: joining, syncing, consent and status."""

import sys
import textwrap
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Annotated

import click

from likemind.cli.commands import Argument, Commands, Option
from likemind.cli.output import (
    Ipfs,
    Json,
    Ledger,
    Set,
    Yes,
    agrees,
    by_method,
    command_for,
    plain,
    show,
    table,
    unlisted,
    warn,
)
from likemind.errors import Step

if TYPE_CHECKING:
    from likemind.member.consent import Offer
    from likemind.member.status import PrivacyReport, Status
    from likemind.node import Node

PANEL = "Belong"
app = Commands()

Abandon = Annotated[bool, Option("--abandon", help="Even if it ends a round with contributions.")]
Address = Annotated[str | None, Option(metavar="URL", help="Where the host is now, if it has moved.")]
Method = Annotated[str, Argument(help="An opt-in method, such as neighbours.")]


@app.add(PANEL)
def join(
    node: Node,
    invite: Annotated[str, Argument(callback=unlisted, help="The invite, or - to be asked for it.")],
    name: Annotated[str, Option(help="What other members see beside your id.")] = "",
    share: Annotated[list[str] | None, Option(metavar="METHOD", help="Turn on an opt-in method.")] = None,
    settings: Set = None,
    address: Address = None,
    ledger: Ledger = None,
    ipfs: Ipfs = None,
    returning: Annotated[
        bool, Option("--returning", help="I was a member before, and lost that home with no backup.")
    ] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Read a community's terms and join it."""
    node.join(
        invite,
        name=name,
        share=by_method(share, settings),
        address=address,
        ledger=ledger,
        ipfs=ipfs,
        returning=returning,
        confirm=_asker(yes, as_json),
    )
    show_status(node.status(), as_json, "Import or rate some titles, then try `likemind recommend`.")


@app.add(PANEL)
def sync(
    node: Node,
    ready: Annotated[
        bool, Option("--ready", help="My ratings are in: contribute without waiting a day.")
    ] = False,
    address: Address = None,
    proxy: Annotated[str | None, Option(metavar="URL", help="The same for its proxy.")] = None,
    as_json: Json = False,
) -> None:
    """Do what is due, once: fetch the model, contribute, act as host or trustee."""
    report = node.sync(ready, address, proxy)
    awaited = [] if as_json else _awaited(node.status())
    show(report, as_json, [*report.done, f"Up to date; new entries: {report.new_entries:,}.", *awaited])
    if report.problems:
        warn(*report.problems)
        raise SystemExit(1)


@app.add(PANEL)
def status(node: Node, as_json: Json = False) -> None:
    """Where things stand, what is awaited and from whom."""
    show_status(node.status(), as_json)


@app.add(PANEL)
def privacy(node: Node, as_json: Json = False) -> None:
    """What has left this device, and the budget that it cost."""
    report = node.privacy()
    show(report, as_json, privacy_lines(report))


@app.add(PANEL)
def share(node: Node, method: Method, settings: Set = None, yes: Yes = False, as_json: Json = False) -> None:
    """Turn on an opt-in method, after reading who learns what."""
    offer = node.share(method, by_method([method], settings)[method], _asker(yes, as_json))
    show(offer, as_json, [f"{method} is on, and starts at the next `likemind sync`."])


@app.add(PANEL)
def unshare(node: Node, method: Method, as_json: Json = False) -> None:
    """Turn off an opt-in method."""
    node.unshare(method)
    line = f"{method} is off. `likemind sync` withdraws what it can; others keep what they have seen."
    show({"unshared": method}, as_json, [line])


@app.add(PANEL)
def terms(node: Node, as_json: Json = False) -> None:
    """Read the community's terms, with each trustee's fingerprint."""
    offer = node.terms()
    show(offer, as_json, _terms_lines(offer))


@app.add(PANEL)
def agree(node: Node, yes: Yes = False, as_json: Json = False) -> None:
    """Read changed terms or new trustees and accept them, so that sharing resumes."""
    offer = node.agree(_asker(yes, as_json))
    line = "Agreed. Sharing resumes at the next sync." if offer.changes else "Nothing needs your consent."
    show(offer, as_json, [line])


@app.add(PANEL)
def leave(
    node: Node,
    force: Annotated[
        bool, Option("--force", help="Do not tell the host, which may be gone for good.")
    ] = False,
    abandon: Abandon = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Leave the community. Your ratings stay, and so does the budget that they have spent."""
    if not yes and sys.stdin.isatty():
        click.confirm(
            f"Leave {plain(node.terms().community)}? Coming back needs an invite.", abort=True, err=True
        )
    left = node.leave(force, abandon)
    later = (
        "Sharing has stopped. The host is away, so run `likemind sync` later, or `likemind leave --force`."
    )
    show({"left": left}, as_json, ["You have left. Your ratings are still here." if left else later])


def show_status(status: Status, as_json: bool, *advice: str) -> None:
    show(status, as_json, [*_status_lines(status), *advice])


def privacy_lines(report: PrivacyReport) -> Iterator[str]:
    unit = "for all your ratings together" if report.unit == "member" else "for the item that has cost most"
    spent = f"ε = {report.epsilon_spent:.2f} of {report.epsilon:g} (δ = {report.delta:g})"
    yield f"Spent on sums: {spent}, {unit}."
    if report.epsilon_spent > report.epsilon:
        yield "That was spent under weaker terms, before these. Such an item spends nothing more."
    if report.epsilon_two_seats:
        yield f"Against two trustees who collude, that is ε = {report.epsilon_two_seats:.2f}."
    if report.contributions:
        rows = [
            (c.round, c.time, f"{c.bytes:,}", "all" if c.ratings is None else c.ratings, c.versions, c.budget)
            for c in report.contributions
        ]
        yield from table(["Round", "When", "Masked bytes", "Ratings counted", "Times sent", "Budget"], rows)
    else:
        yield "No contribution has left this device."
    yield f"Opt-in methods turned on: {', '.join(report.sharing) or 'none'}."
    for method, lines in report.disclosed.items():
        yield f"Disclosed by {method}, outside that ε:"
        yield from (f"  {line}" for line in lines)


def _status_lines(status: Status) -> Iterator[str]:
    facts = {}
    if status.community is not None:
        member, round = status.member, status.round
        sources = ["the starter"] if status.starter else []
        if status.rounds_in_model:
            sources.append(f"{status.rounds_in_model} of the rounds")
        facts = {
            "Community": f"{status.community} ({(status.id or '')[:12]}) {status.address}",
            "You": f"{member.id}, {' and '.join(member.roles) or 'member'}" if member else "joining",
            **({"Fingerprint": member.fingerprint} if member and "trustee" in member.roles else {}),
            "Members": f"{status.members:,}",
            "Catalogue": f"{status.catalogue:,} items",
            "Model": f"from {' and '.join(sources)}" if sources else "none yet",
            "Round": f"{round.number}, {round.phase}; contributions: {round.contributions}"
            if round
            else "none yet",
            "Head": status.head or "",
            "Last sync": status.last_sync or "never",
        }
    outside = f", of which {status.new_list:,} outside the catalogue" if status.new_list else ""
    facts["Ratings"] = f"{status.ratings:,}{outside}"
    yield from (f"{name:<11} {value}" for name, value in facts.items())
    yield from _awaited(status)
    yield from (f"{method}: {line}" for method, lines in status.methods.items() for line in lines)
    yield from (f"Problem: {problem}" for problem in status.problems)


def _awaited(status: Status) -> list[str]:
    return [
        f"Waiting for {each.what}, from {each.who}: `{command_for(Step(each.step))}`"
        for each in status.awaiting
    ]


def _terms_lines(offer: Offer) -> Iterator[str]:
    for paragraph in offer.paragraphs():
        yield from (*textwrap.wrap(paragraph, 100, break_on_hyphens=False), "")


def _asker(yes: bool, as_json: bool) -> Callable[[Offer], bool]:
    return lambda offer: agrees(_terms_lines(offer), "Do you agree?", yes, as_json)
