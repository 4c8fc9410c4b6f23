"""What an entry does. Each kind of action carries its own rule."""

from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple

from msgspec import Struct

from likemind.errors import Refused

if TYPE_CHECKING:
    from likemind.community.state import State


class Act(NamedTuple):
    """Who acts, when by the ledger's clock, and the hash of their entry."""

    author: bytes
    time: int
    entry: bytes


class Action(Struct, frozen=True, forbid_unknown_fields=True, tag_field="do", tag=True):
    """A subclass's name is its tag on the wire, so it can never be renamed."""

    by: ClassVar[Literal["organiser", "member", "newcomer"]] = "member"

    def apply(self, state: State, act: Act) -> None:
        """Make every check first: an action that raises `Refused` must have changed nothing."""
        raise NotImplementedError


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Refused(otherwise)
