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
KeyFate = Literal["unused", "used", "lost"]
"""What became of a trustee's key for a round: destroyed with no share drawn, used for one, or unknown."""

# A ledger's time that falls by more than this was wrong before. A smaller step is only a clock's jitter.
CLOCK_JITTER = 3600


class MaskedContribution(Struct, frozen=True, gc=False):
    blob: str
    seeds: tuple[bytes, ...]


class Round(Struct):
    """`keys`, `totals`, `shares` and `fates` are by trustee. `size` and `catalogue_size` are set on closing.

    `summed` keeps each member's blob in a released batch. `abandoned_by` is a trustee who ended a round
    that had contributions. `unseated` says that one of its trustees has lost their seat since it opened.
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
    summed: dict[bytes, str] = {}
    fates: dict[bytes, KeyFate] = {}
    unseated: bool = False

    @property
    def is_live(self) -> bool:
        return self.ended is None

    @property
    def method(self) -> str:
        """A topic begins with its method's name."""
        return self.topic.partition(" ")[0]

    @property
    def total(self) -> str:
        """The masked total, which every acknowledgement names alike."""
        return next(iter(self.totals.values()))

    def awaited_trustees(self) -> list[bytes]:
        steps = {"keys": self.keys.keys(), "closed": self.totals.keys(), "acknowledged": self.shares.keys()}
        return [trustee for trustee in self.trustees if trustee not in steps.get(self.phase, self.trustees)]

    def needs_key_of(self, trustee: bytes) -> bool:
        return self.is_live and trustee in self.keys and trustee not in self.shares

    def owes_fate(self, trustee: bytes) -> bool:
        """Members may have contributed, whatever the ledger shows, once every key was posted."""
        was_open = self.phase == "abandoned" and len(self.keys) == len(self.trustees)
        return was_open and trustee in self.keys and trustee not in self.fates

    @property
    def vouchers(self) -> int:
        return sum(fate == "unused" for fate in self.fates.values())

    @property
    def is_void(self) -> bool:
        """Whether no sum of this round can ever be opened by a coalition with one seat.

        A sum needs every key, and of two trustees who vouch, one is honest. Two who collude could vouch
        falsely for round after round. So while a third is there to sign, two are not enough: to go on,
        they would have to replace a trustee each time, which needs every member's consent.
        """
        one_is_gone = self.unseated or "lost" in self.fates.values()
        return self.vouchers >= (2 if one_is_gone else min(3, len(self.trustees)))

    @property
    def was_wasted(self) -> bool:
        """Opening another by itself would let one trustee burn everyone's budget."""
        return self.abandoned_by is not None and not self.is_void

    def loss_in_words(self) -> str:
        """What ending this live round would cost."""
        able = len(self.trustees) - len(self.shares)
        if able < 2:
            budget = "stays spent, since every other trustee has given a share"
        else:
            budget = f"comes back {'only if both' if able == 2 else 'once the'} trustees"
            budget += " who have given no share sync" if self.shares else " sync"
        return (
            f"That ends round {self.number} without a sum: its contributions ({len(self.contributions)}) "
            f"must be sent again, and their budget {budget}."
        )

    def live_blobs(self) -> list[str]:
        masked = [contribution.blob for contribution in self.contributions.values()]
        return [*masked, *self.totals.values(), *self.shares.values()]

    def leave_out(self, member: bytes) -> None:
        if self.contributions.pop(member, None):
            self.left_out.append(member)

    def end(self, phase: Literal["released", "abandoned"], time: int) -> None:
        if phase == "released":
            self.summed = {member: contribution.blob for member, contribution in self.contributions.items()}
        else:
            self.fates = dict.fromkeys(self.shares, "used")
            self.size, self.totals, self.shares = len(self.contributions), {}, {}
        self.phase, self.ended, self.contributions = phase, time, {}


class Part(Struct):
    """What one method, or polling, keeps on the ledger. Every field has a default."""

    def live_blobs(self) -> set[str]:
        return set()

    def forget(self, member: bytes) -> None:
        """The member left or was revoked."""


class Member(Struct):
    """`removed` is the ledger's height once they had left or been revoked."""

    name: str
    joined: int
    invitation: bytes | None = None
    standing: Literal["active", "left", "revoked"] = "active"
    sequence: int = 0
    day: int = 0
    entries_that_day: int = 0
    open_proposals: int = 0
    removed: int = 0


class Invitation(Struct):
    uses: int
    expires: int
    trustee: bool
    made: int


class Addition(Struct, frozen=True):
    blob: str
    items: int


class Update(Struct, frozen=True):
    """The `step`th revision of a catalogue that then had `size` items."""

    step: int
    blobs: tuple[str, ...]
    revisions: int
    afresh: bool
    size: int


class Proposal(Struct, frozen=True):
    member: bytes
    item: Item
    anonymous: bool


class State(Struct):
    """`revisions` counts, for each method, the times that it was withdrawn or its settings changed."""

    community: bytes
    charter: Charter
    organiser: bytes
    seats: list[bytes | None]
    used_seats: list[bool]
    replacements: int = 0
    revisions: dict[str, int] = {}
    address: str = ""
    heads: bytearray = field(default_factory=bytearray)
    time: int = 0
    members: dict[bytes, Member] = {}
    last_join: int = 0
    invitations: dict[bytes, Invitation] = {}
    additions: list[Addition] = []
    catalogue_size: int = 0
    renamings: list[str] = []
    updates: list[Update] = []
    starter: str | None = None
    starter_items: int = 0
    proposals: dict[int, Proposal] = {}
    proposals_made: int = 0
    rounds: dict[bytes, Round] = {}
    resumptions: dict[bytes, int] = {}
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
    def is_first_format(self) -> bool:
        """Until the organiser upgrades a ledger, it keeps the rules that it was written under."""
        return self.charter.format == 1

    def time_of(self, claimed: int) -> int:
        """When the next record counts as made, given the time that the ledger claims for it."""
        is_correction = claimed < self.time - CLOCK_JITTER and not self.is_first_format
        return claimed if is_correction else max(claimed, self.time)

    def set_clock(self, time: int) -> None:
        """A clock that is put right takes along what it had dated in the future."""
        if time < self.time:
            self.last_join = min(self.last_join, time)
            for invitation in self.invitations.values():
                ahead = max(0, invitation.made - time)
                invitation.made, invitation.expires = invitation.made - ahead, invitation.expires - ahead
            for round in self.rounds.values():
                round.opened = min(round.opened, time)
                round.last_contribution = min(round.last_contribution, time)
                round.quorate = round.quorate and min(round.quorate, time)
        self.time = time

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

    def owes_fate(self, trustee: bytes) -> bool:
        return not self.is_first_format and any(round.owes_fate(trustee) for round in self.rounds.values())

    def live_round(self, topic: str) -> Round | None:
        return next((round for round in self.rounds_on(topic) if round.is_live), None)

    def live_blobs(self) -> set[str]:
        """The blobs that must still exist. Stores may drop all others."""
        live = {addition.blob for addition in self.additions}.union(self.renamings)
        live.update(blob for update in self.updates for blob in update.blobs)
        live.update([self.starter] if self.starter else [])
        for round in self.rounds.values():
            live.update(round.live_blobs())
        return live.union(*(part.live_blobs() for part in self.parts.values()))
