"""The commands that are particular to `neighbours`."""

from typing import TYPE_CHECKING, Annotated

from likemind.cli.commands import Argument, Commands, Option
from likemind.cli.output import Json, show, table, warn

if TYPE_CHECKING:
    from likemind.methods.neighbours.calls import Neighbour
    from likemind.node import Node

commands = Commands("neighbours", help="See and ask members of like mind, who go by aliases.")
app = Commands()
app.attach(commands, "Choose")

Count = Annotated[int, Option("-n", min=1, help="How many to show.")]


@commands.add(name="list")
def list_neighbours(node: Node, n: Count = 20, as_json: Json = False) -> None:
    """The nearest aliases that `sync` has found, and their tips."""
    _show_neighbours(node.neighbours(), n, as_json)


@commands.add()
def find(node: Node, n: Count = 20, as_json: Json = False) -> None:
    """Refresh the hash functions, look up your buckets and list what was found, even if the host is away."""
    _show_neighbours(node.find_neighbours(warn), n, as_json)


@commands.add()
def ask(
    node: Node,
    items: Annotated[list[str] | None, Argument(metavar="[ITEM]...", help="Ids or titles.")] = None,
    n: Count = 20,
    as_json: Json = False,
) -> None:
    """Ask live neighbours about items, or for recommendations. They see the question, but not who asks."""
    answers = node.ask_neighbours(items or (), typed=True)
    advice = answers.advice if items else answers.advice[:n]
    rows = [(each.label, each.score, each.stars and f"{each.stars:.1f}") for each in advice]
    lines = [
        *table(["Item", "Score", "" if items else "Stars"], rows),
        f"Aliases that answered: {answers.answered}.",
    ]
    show({"answered": answers.answered, "advice": advice}, as_json, lines)


@commands.add()
def refresh(node: Node, as_json: Json = False) -> None:
    """For the organiser: replace the oldest few hash functions now."""
    functions = node.refresh_hash_functions()
    rows = [(each.table, each.id, each.seed, each.dimension, each.bits, each.basis) for each in functions]
    show(functions, as_json, table(["Table", "Id", "Seed", "Dimension", "Bits", "Basis"], rows))


def _show_neighbours(found: list[Neighbour], n: int, as_json: bool) -> None:
    rows = [
        (each.alias[:12], each.agreements, "yes" if each.live else "no", "; ".join(each.tips))
        for each in found[:n]
    ]
    lines = [*table(["Alias", "Agreements", "Live", "Tips"], rows), f"Aliases found: {len(found):,}."]
    show(
        found[:n], as_json, lines if found else ["No neighbours have been found yet; see `likemind status`."]
    )
