"""Everything that the ledger has settled. Only actions change it."""

from typing import Any, Literal

from msgspec import Struct, field

from likemind.catalogue.item import Item
from likemind.protocol.accounting import Privacy
from likemind.protocol.charter import Charter, Terms
from likemind.protocol.layout import Layout
from likemind.protocol.wire import short

HEAD_BYTES = 32
NO_HEAD = bytes(HEAD_BYTES)


MAIN_TOPIC = "model"
"""Of the rounds that every member joins, on the charter's terms."""


Phase = Literal["keys", "open", "closed", "acknowledged", "released", "abandoned"]


class MaskedContribution(Struct, frozen=True, gc=False):
    blob: str
    seeds: tuple[bytes, ...]


class Round(Struct):
    """`keys`, `totals` and `shares` are by trustee. `size` and `catalogue_size` are set on closing.

    `abandoned_by` is a trustee who threw away contributions that members had paid for.
    """

    id: bytes
    number: int
    topic: str
    layout: Layout
    privacy: Privacy
    min_batch: int
    trustees: tuple[bytes, ...]
    members_at_opening: int
    opened: int
    phase: Phase = "keys"
    keys: dict[bytes, bytes] = {}
    contributions: dict[bytes, MaskedContribution] = {}
    left_out: list[bytes] = []
    last_contribution: int = 0
    quorate: int | None = None
    batch: bytes | None = None
    size: int = 0
    catalogue_size: int = 0
    totals: dict[bytes, str] = {}
    shares: dict[bytes, str] = {}
    ended: int | None = None
    abandoned_by: bytes | None = None

    @property
    def is_live(self) -> bool:
        return self.ended is None

    @property
    def total(self) -> str:
        """The masked total, which every acknowledgement names alike."""
        return next(iter(self.totals.values()))

    def awaited_trustees(self) -> list[bytes]:
        steps = {"keys": self.keys.keys(), "closed": self.totals.keys(), "acknowledged": self.shares.keys()}
        return [trustee for trustee in self.trustees if trustee not in steps.get(self.phase, self.trustees)]

    def live_blobs(self) -> list[str]:
        masked = [contribution.blob for contribution in self.contributions.values()]
        return [*masked, *self.totals.values(), *self.shares.values()]

    def leave_out(self, member: bytes) -> None:
        if self.contributions.pop(member, None):
            self.left_out.append(member)

    def end(self, phase: Literal["released", "abandoned"], time: int) -> None:
        self.phase, self.ended, self.contributions = phase, time, {}
        if phase == "abandoned":
            self.totals, self.shares = {}, {}


class Part(Struct):
    """What one method keeps on the ledger. Every field has a default."""

    def live_blobs(self) -> set[str]:
        return set()

    def forget(self, member: bytes) -> None:
        """The member left or was revoked."""


class Member(Struct):
    name: str
    joined: int
    invitation: bytes | None = None
    standing: Literal["active", "left", "revoked"] = "active"
    sequence: int = 0
    day: int = 0
    entries_that_day: int = 0
    open_proposals: int = 0


class Invitation(Struct):
    uses: int
    expires: int
    trustee: bool


class Addition(Struct, frozen=True):
    blob: str
    items: int


class Proposal(Struct, frozen=True):
    member: bytes
    item: Item
    anonymous: bool


class State(Struct):
    community: bytes
    charter: Charter
    organiser: bytes
    seats: list[bytes | None]
    used_seats: list[bool]
    replacements: int = 0
    address: str = ""
    heads: bytearray = field(default_factory=bytearray)
    time: int = 0
    members: dict[bytes, Member] = {}
    last_join: int = 0
    invitations: dict[bytes, Invitation] = {}
    additions: list[Addition] = []
    catalogue_size: int = 0
    renamings: list[str] = []
    starter: str | None = None
    starter_items: int = 0
    proposals: dict[int, Proposal] = {}
    proposals_made: int = 0
    rounds: dict[bytes, Round] = {}
    parts: dict[str, Any] = {}

    def part[P: Part](self, kind: type[P]) -> P:
        part: P = self.parts[kind.__name__]
        return part

    @property
    def height(self) -> int:
        return len(self.heads) // HEAD_BYTES

    @property
    def head(self) -> bytes:
        return self.head_at(self.height)

    def head_at(self, height: int) -> bytes:
        """The head after `height` records; empty beyond the end of the ledger."""
        return bytes(self.heads[(height - 1) * HEAD_BYTES : height * HEAD_BYTES]) if height else NO_HEAD

    @property
    def terms(self) -> Terms:
        return Terms(self.charter.privacy, self.charter.min_batch, self.replacements)

    @property
    def trustees(self) -> tuple[bytes, ...]:
        return tuple(holder for holder in self.seats if holder is not None)

    def is_member(self, key: bytes) -> bool:
        return key in self.members and self.members[key].standing == "active"

    def active_members(self) -> list[bytes]:
        return [key for key, member in self.members.items() if member.standing == "active"]

    def label(self, key: bytes) -> str:
        """Anyone can pick any name, so the id is always shown."""
        name = self.members[key].name or ("the organiser" if key == self.organiser else "member")
        return f"{name} ({short(key)})"

    def rounds_on(self, topic: str) -> list[Round]:
        return [round for round in self.rounds.values() if round.topic == topic]

    def live_round(self, topic: str) -> Round | None:
        return next((round for round in self.rounds_on(topic) if round.is_live), None)

    def live_blobs(self) -> set[str]:
        """The blobs that must still exist. Stores may drop all others."""
        live = {addition.blob for addition in self.additions}.union(self.renamings)
        live.update([self.starter] if self.starter else [])
        for round in self.rounds.values():
            live.update(round.live_blobs())
        return live.union(*(part.live_blobs() for part in self.parts.values()))
