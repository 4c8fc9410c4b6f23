"""The organiser's commands."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import click

from likemind.cli.belong import Abandon, show_status
from likemind.cli.catalogue import MostTitles
from likemind.cli.commands import Argument, Commands, Option
from likemind.cli.output import Confirmations, Ipfs, Json, Ledger, Set, Yes, by_method, say, show, table, warn

if TYPE_CHECKING:
    from likemind.node import Node

PANEL = "Organise"
app = Commands()
round_app = Commands("round", help="See or force the rounds of the secure sum.")

Address = Annotated[str | None, Option(metavar="URL", help="Where members reach the host.")]
Allow = Annotated[list[str] | None, Option(metavar="METHOD", help="Let members turn on an opt-in method.")]
RoundNumber = Annotated[int | None, Argument(metavar="[ROUND]", help="Its number; by default, the model's.")]
EPSILON = "The lifetime privacy budget; lower is more private."
DELTA = "The δ that goes with ε."
MIN_BATCH = "The fewest contributions in a sum."


@app.add(PANEL)
def create(
    node: Node,
    name: str,
    listen: Annotated[str, Option(metavar="HOST:PORT", help="Where `serve` listens.")] = "127.0.0.1:8470",
    address: Address = None,
    starter: Annotated[
        str | None, Option(metavar="DATA", help="Public ratings that give picks at once.")
    ] = None,
    catalogue: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Items: IMDb's files, a table, an export or titles.")
    ] = None,
    most_titles: MostTitles = None,
    kind: Annotated[str, Option(help="film, series, book, music, anime, manga, game or other.")] = "film",
    scale: Annotated[str, Option(metavar="LOW:HIGH", help="The scale that members rate on.")] = "0.5:5",
    epsilon: Annotated[float, Option(help=EPSILON)] = 4.0,
    delta: Annotated[float, Option(help=DELTA)] = 1e-6,
    unit: Annotated[Literal["rating", "member"], Option(help="What ε protects.")] = "rating",
    trustees: Annotated[int, Option(help="The number of trustee seats.")] = 3,
    seat: Annotated[bool, Option("--seat/--no-seat", help="Take the first trustee seat yourself.")] = True,
    min_batch: Annotated[int, Option(help=MIN_BATCH)] = 8,
    allow: Allow = None,
    settings: Set = None,
    ledger: Ledger = None,
    ipfs: Ipfs = None,
    confirmations: Confirmations = None,
    as_json: Json = False,
) -> None:
    """Start a community, with this home as its host."""
    node.create(
        name,
        listen=listen,
        address=address,
        starter=starter,
        catalogue=catalogue or (),
        kind=kind,
        scale=scale,
        epsilon=epsilon,
        delta=delta,
        unit=unit,
        trustees=trustees,
        take_seat=seat,
        min_batch=min_batch,
        allow=by_method(allow, settings),
        ledger=ledger,
        ipfs=ipfs,
        confirmations=confirmations,
        most_titles=most_titles,
        tell=warn if as_json else say,
    )
    purpose = "rounds move on" if ledger and ipfs else "members can reach it"
    show_status(node.status(), as_json, f"Run `likemind serve` so that {purpose}, then `likemind invite`.")


@app.add(PANEL)
def invite(
    node: Node,
    uses: Annotated[int, Option(help="How many people can join with it.")] = 1,
    trustee: Annotated[bool, Option("--trustee", help="Whoever uses it takes an empty seat.")] = False,
    days: Annotated[float, Option(help="How long it lasts.")] = 30,
    as_json: Json = False,
) -> None:
    """Print an invite, or its link and QR code. It is a secret: whoever has it can join."""
    from likemind.operations.calls import invited
    from likemind.protocol.invites import InviteCode

    made = invited(node, node.invite(uses, trustee=trustee, days=days))
    if made.local:
        code = InviteCode.parse(made.invite)
        address = code.proxy or code.address
        warn(
            f"Warning: {address} is a loopback address, so this invite works on this computer only. "
            "For others, run `likemind amend --address URL` and `likemind serve --listen HOST:PORT`."
        )
    if sys.stdout.isatty() and not as_json:
        draw_qr(made.qr)
    show(
        {"invite": made.invite, **({"link": made.link} if made.link else {})},
        as_json,
        [made.link or made.invite],
    )


def draw_qr(rows: list[str]) -> None:
    """Two rows to a line, in black on white whatever the terminal's colours."""
    for upper, lower in zip(rows[::2], [*rows[1::2], "0" * len(rows)], strict=False):
        blocks = "".join(" ▄▀█"[int(a + b, 2)] for a, b in zip(upper, lower, strict=True))
        click.secho(blocks, fg="black", bg="bright_white")


@app.add(PANEL, "app")
def browser_app(
    where: Annotated[str, Argument(metavar="DIR|URL", help="A folder to write, or a copy to check.")],
    check: Annotated[bool, Option("--check", help="Compare that copy with this version's build.")] = False,
    as_json: Json = False,
) -> None:
    """Write the browser app, which members need in order to join from a phone."""
    from likemind.web.publishing import check_app, write_app

    build = check_app(where) if check else write_app(Path(where).expanduser())
    if build.differing:
        show(build, as_json, [f"Differs: {name}" for name in build.differing])
        warn(f"That copy is not build {build.hash}; it is of another version, or has been changed.")
        raise SystemExit(1)
    done = "The copy matches" if check else "Wrote the app"
    show(build, as_json, [f"{done}: {build.files} files, {build.bytes / 1e6:.1f} MB.", f"Hash {build.hash}"])


@round_app.add(name="open")
def open_round(node: Node, as_json: Json = False) -> None:
    """Open a round, even after a sum was set aside."""
    node.open_round()
    round_status(node, as_json)


@round_app.add(name="close")
def close_round(node: Node, round: RoundNumber = None, as_json: Json = False) -> None:
    """Close the round now. It needs its minimum batch."""
    node.close_round(round)
    round_status(node, as_json)


@round_app.add(name="abandon")
def abandon_round(node: Node, round: RoundNumber = None, yes: Yes = False, as_json: Json = False) -> None:
    """End the round without a sum. Its members get their budget back, and contribute again."""
    for each in node.rounds():
        if each.if_ended and (each.topic == "model" if round is None else each.number == round):
            round = each.number
            warn(each.if_ended)
            if not yes and sys.stdin.isatty():
                click.confirm("Abandon it?", abort=True, err=True)
    node.abandon_round(round)
    round_status(node, as_json)


@round_app.add(name="status")
def round_status(node: Node, as_json: Json = False) -> None:
    """List the rounds, and the trustees that each is waiting for."""
    rounds = node.rounds()
    rows = [
        (
            r.number,
            r.topic,
            r.phase,
            f"{r.contributions} (at least {r.min_batch})",
            r.opened,
            ", ".join(r.awaiting),
        )
        for r in rounds
    ]
    listed = table(["Round", "For", "Phase", "Contributions", "Opened", "Waiting for"], rows)
    show(rounds, as_json, listed if rows else ["No round yet: one opens when every trustee seat is filled."])


app.attach(round_app, PANEL)


@app.add(PANEL)
def members(node: Node, as_json: Json = False) -> None:
    """List the members."""
    listed = node.members()
    rows = [(m.id, m.name, ", ".join(m.roles), m.standing, m.joined) for m in listed]
    show(listed, as_json, table(["Id", "Name", "Roles", "Standing", "Joined"], rows))


@app.add(PANEL)
def revoke(
    node: Node,
    who: Annotated[str, Argument(metavar="MEMBER|INVITE", help="A member's id or name, or an invite.")],
    abandon: Abandon = False,
    as_json: Json = False,
) -> None:
    """Shut out a member, or cancel an invite."""
    from likemind.limits import NAME_LENGTH
    from likemind.protocol.invites import PREFIX

    if who.rpartition("#")[2].startswith(PREFIX) and len(who) > NAME_LENGTH:
        node.cancel_invite(who)
        show({"revoked": "invite"}, as_json, ["The invite no longer works."])
    else:
        label = node.revoke(who, abandon)
        show({"revoked": label}, as_json, [f"Revoked {label}. The invite that they came by no longer works."])


@app.add(PANEL)
def amend(
    node: Node,
    name: Annotated[str | None, Option(help="The community's name.")] = None,
    epsilon: Annotated[float | None, Option(help=EPSILON)] = None,
    delta: Annotated[float | None, Option(help=DELTA)] = None,
    min_batch: Annotated[int | None, Option(help=MIN_BATCH)] = None,
    allow: Allow = None,
    settings: Set = None,
    disallow: Annotated[list[str] | None, Option(metavar="METHOD", help="Stop an opt-in method.")] = None,
    address: Address = None,
    proxy: Annotated[str | None, Option(metavar="URL", help="The HTTPS proxy in front of the host.")] = None,
    app: Annotated[str | None, Option(metavar="URL", help="Where the browser app is published.")] = None,
    trustee: Annotated[str | None, Option(metavar="MEMBER", help="Give this member a seat.")] = None,
    replacing: Annotated[str | None, Option(metavar="MEMBER", help="The trustee who loses it.")] = None,
    abandon: Abandon = False,
    as_json: Json = False,
) -> None:
    """Change the terms, the methods, the address or a trustee."""
    node.amend(
        name=name,
        epsilon=epsilon,
        delta=delta,
        min_batch=min_batch,
        allow=by_method(allow, settings),
        disallow=disallow or (),
        address=address,
        proxy=proxy,
        app=app,
        trustee=trustee,
        replacing=replacing,
        abandon=abandon,
    )
    show(
        node.terms(),
        as_json,
        ["Amended. If privacy is weaker or a trustee is new, members and trustees must `likemind agree`."],
    )
