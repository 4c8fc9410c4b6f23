"""What `neighbours` keeps on the ledger: its hash functions, and members' keys to the overlay."""

from typing import Annotated

from msgspec import Meta, Struct, field

from likemind.limits import CATALOGUE_ITEMS
from likemind.methods.neighbours.settings import MOST_BITS, MOST_TABLES
from likemind.protocol.entries import Act, Action, Extension, require
from likemind.protocol.state import Part, State
from likemind.protocol.wire import Cid, Count


class HashFunction(Struct, frozen=True, forbid_unknown_fields=True):
    """Enough to rebuild one table's hyperplanes. Without a `basis` they lie in the space of raw ratings."""

    id: Count
    table: Annotated[int, Meta(ge=0, lt=MOST_TABLES)]
    seed: Annotated[int, Meta(ge=0, lt=2**32)]
    dimension: Annotated[int, Meta(ge=1, le=CATALOGUE_ITEMS)]
    bits: Annotated[int, Meta(ge=1, le=MOST_BITS)]
    super_bit: bool
    basis: Cid | None


class HashTables(Part):
    functions: dict[int, HashFunction] = field(default_factory=dict)
    """By table."""
    issued: int = 0
    refreshed: int = 0
    overlay_keys: dict[bytes, bytes] = field(default_factory=dict)
    """By member."""

    def live_blobs(self) -> set[str]:
        return {function.basis for function in self.functions.values() if function.basis}

    def forget(self, member: bytes) -> None:
        self.overlay_keys.pop(member, None)


class PublishFunctions(Action, frozen=True):
    """Each function replaces the one of its table. Tables from number `tables` on are dropped."""

    by = "organiser"
    functions: Annotated[tuple[HashFunction, ...], Meta(max_length=MOST_TABLES)]
    tables: Annotated[int, Meta(ge=1, le=MOST_TABLES)]

    def apply(self, state: State, act: Act) -> None:
        part = state.part(HashTables)
        require(
            "neighbours" in state.charter.methods, "The charter does not allow neighbours; amend it first."
        )
        require(
            all(function.id == id for id, function in enumerate(self.functions, part.issued + 1)),
            "Other hash functions were published meanwhile; sync and try again.",
        )
        require(
            all(function.basis or function.dimension <= state.catalogue_size for function in self.functions),
            "A hash function has more dimensions than the catalogue has items.",
        )
        functions = part.functions | {function.table: function for function in self.functions}
        part.functions = {table: functions[table] for table in sorted(functions) if table < self.tables}
        part.issued += len(self.functions)
        part.refreshed = act.time


class EnterOverlay(Action, frozen=True):
    key: Annotated[bytes, Meta(min_length=64, max_length=64)]

    def apply(self, state: State, act: Act) -> None:
        require(
            self.key not in state.part(HashTables).overlay_keys.values(),
            "That overlay key is in use already.",
        )
        state.part(HashTables).overlay_keys[act.author] = self.key


EXTENSION = Extension(HashTables, (PublishFunctions, EnterOverlay))
