"""What a charter and a member can choose for `neighbours`, within which limits, and who then learns what."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from likemind.maths.lsh import bits_for
from likemind.methods.neighbours.overlay.limits import MAX_HOLD_SECONDS
from likemind.methods.spaces import SpaceName

MOST_TABLES = 256
MOST_BITS = 24
MOST_TIPS = 224  # in one record, beside the address of its endpoint
MOST_ASKED_ITEMS = 256  # in one question
MOST_SUGGESTIONS = 128  # in one answer
MOST_ALIASES_ASKED = 50  # the first paper's "reasonable number of neighbours"
MOST_WAITING_PROPOSALS = 50_000  # anonymous ones, at the host
MOST_PROPOSALS_AT_ONCE = 100  # from a member: the rest wait for the next sync


NAME = "neighbours"
# With fewer, everyone in a small club would get much the same list.
_FEWEST_BITS = 3
# A table this small is stored and read whole, so that a lookup says nothing about its reader's taste.
MOST_BITS_READ_WHOLE = 3

_Positive = Annotated[int, Meta(ge=1, le=10**9)]


class NeighboursSettings(Struct, frozen=True, forbid_unknown_fields=True):
    space: SpaceName = "taste"
    family: Literal["super-bit", "independent"] = "super-bit"
    tables: Annotated[int, Meta(ge=1, le=MOST_TABLES)] = 16
    bits: Annotated[int, Meta(ge=1, le=MOST_BITS)] | None = None
    """None chooses them from the community's size, so that a bucket holds about `bucket_size` aliases."""
    bucket_size: _Positive = 32
    aliases: Literal["per-table", "one"] = "per-table"
    tips: Annotated[int, Meta(ge=0, le=MOST_TIPS)] = 4
    """The most likes in one alias's record."""
    answers: Annotated[int, Meta(ge=0, le=10**9)] = 4
    """The most further likes that one alias ever reveals in live answers."""
    lifetime_likes: _Positive = 128
    """The most likes that a member ever reveals, in all tips and answers together."""
    similarity: Literal["agreement", "overlap"] = "agreement"
    """How near an alias is: by the tables that agree, or by its tips, which suits aliases with many."""
    neighbours: _Positive | None = None
    """Keep only this many aliases, the nearest."""

    @property
    def alias_count(self) -> int:
        return self.tables if self.aliases == "per-table" else 1

    def alias_of(self, table: int) -> int:
        return table if self.aliases == "per-table" else 0

    def bits_among(self, members: int) -> int:
        return self.bits or min(max(bits_for(members, self.bucket_size), _FEWEST_BITS), MOST_BITS)


PAPER = NeighboursSettings(
    space="ratings",
    family="independent",
    tables=35,
    bits=10,
    aliases="one",
    tips=MOST_TIPS,
    answers=10**9,
    lifetime_likes=10**9,
)


class Options(Struct, frozen=True, forbid_unknown_fields=True):
    tips: bool = True
    """Publish tips and gather those of others."""
    relay: bool = True
    """While serving, carry and store for others."""
    live: bool = False
    """While serving, answer neighbours' questions."""
    proposals: bool = False
    """Send the New list to the organiser, anonymously."""
    spread: Annotated[float, Meta(ge=0, le=MAX_HOLD_SECONDS)] = 120
    """While serving, each changed record is published at a random time within so many seconds."""
    hold: Annotated[float, Meta(ge=0, le=MAX_HOLD_SECONDS)] = 3600
    """The same for proposals and for the records of a single `sync`, which relays hold back."""


def disclosure(settings: NeighboursSettings, options: Options) -> str:
    sentences = ["The ledger shows that you use the overlay, and the host and relays see your address."]
    if options.tips:
        sentences += _tips(settings)
    if options.tips and options.live:
        sentences.append(
            f"While you serve, any member can also ask an alias what it likes, and learn up to "
            f"{settings.answers:,} more likes from it, with their stars. Aliases that fall silent together "
            "can be linked."
        )
    if options.proposals:
        sentences.append(
            "Every member learns, without your name, the titles that you rated outside the catalogue, one "
            "title a message. A title that only you would know gives you away."
        )
    if options.tips or options.proposals:
        sentences.append(
            "It all travels through three relays, which keep it apart from your address and your key. They "
            "cannot if your first relay colludes with the last or with a storer, or if the host invites "
            "puppets. Where little else is sent, timing can also show what is yours."
        )
    if options.tips:
        sentences += _one_relay(settings)
    if options.relay:
        sentences.append("While you serve, this device relays and stores for other members.")
    return " ".join(sentences)


def _one_relay(settings: NeighboursSettings) -> list[str]:
    """`benchmarks/overlay.py` measures these odds."""
    exposed = "if you relay and are sometimes offline, one relay can tell which buckets you look up"
    if settings.bits is None:
        # `bits_among` rounds to the nearest.
        most = int(settings.bucket_size * 2 ** (MOST_BITS_READ_WHOLE + 0.5))
        lookups = f"Up to {most:,} members, all look up the same records; beyond that, {exposed}."
    elif settings.bits <= MOST_BITS_READ_WHOLE:
        lookups = "All members look up the same records."
    else:
        lookups = f"Tables are too large to read whole, so {exposed}."
    return [
        "Your first relay sees when you publish, and the others when you are online. Among ten relays, one "
        "that watches for a month names an alias's owner about one time in three, where chance is one in "
        "nine, and more often if you publish just after coming online, are seldom online, or set hold to 0.",
        lookups,
    ]


def _tips(settings: NeighboursSettings) -> list[str]:
    if settings.aliases == "one":
        shown = (
            f"Any member can read up to {settings.tips} items that you like, all under one alias, with "
            f"{settings.tables} hashes of your taste. Treat that as a published profile: someone who knows a "
            "few of your likes can find it."
        )
    else:
        shown = (
            f"Any member can read items that you like under {settings.tables} aliases, each with a hash of "
            f"your taste and up to {settings.tips} likes that no other of yours carries. Someone who knows "
            "some of your likes may recognise an alias, and learn its others. When an alias moves with its "
            "tips, they link it to its successor."
        )
    return [
        shown,
        f"This home never reveals more than {settings.lifetime_likes:,} likes to this community. Readers can "
        "keep what you withdraw, and nothing stops a member from making many aliases to push an item.",
    ]
