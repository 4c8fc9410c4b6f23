"""Everything that the ledger has settled. Only actions change it."""

from typing import Literal

from msgspec import Struct, field

from likemind.community.buckets import Part as BucketsPart
from likemind.community.charter import Charter, Terms
from likemind.community.hashing import Part as HashingPart
from likemind.community.rounds import Round
from likemind.community.wire import short
from likemind.items.item import Item

HEAD_BYTES = 32
NO_HEAD = bytes(HEAD_BYTES)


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
    hashing: HashingPart = field(default_factory=HashingPart)
    buckets: BucketsPart = field(default_factory=BucketsPart)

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
        return live | self.hashing.live_blobs() | self.buckets.live_blobs()
