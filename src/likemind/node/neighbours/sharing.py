"""One member's part in `neighbours`, under one consent: their stored state and their planned records."""

import hmac
import secrets
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from likemind.community.hashing import HashFunction
from likemind.methods.neighbours.functions import NO_BUCKET, buckets_of
from likemind.methods.neighbours.records import Card, encode, pack_items
from likemind.methods.neighbours.settings import METHOD, Options, Settings, checked
from likemind.methods.neighbours.tips import likes_of
from likemind.methods.spaces import Space
from likemind.node.base import NodeBase
from likemind.node.home import Consent
from likemind.node.neighbours.aliases import Aliases
from likemind.node.neighbours.gathered import Gathered, Met
from likemind.node.neighbours.proposals import Proposer
from likemind.node.neighbours.told import Told

HASHES_SENT = "neighbours hashes sent"
_OFF = Options(tips=False, relay=False)


class Voice(NamedTuple):
    """An alias as others hear it. Where each table has its own, a new hash function begins a new era."""

    alias: int
    era: int


class Contact(Struct, frozen=True):
    """How the overlay was when this home last used it. `reason` says why nothing could be sent."""

    relays: int = 0
    reason: str | None = None
    dropped: dict[str, int] = {}


class Sharing:
    """Without a consent, all that is left to do is to withdraw."""

    def __init__(self, node: NodeBase, consent: Consent | None) -> None:
        self.node, self.consent, membership = node, consent, node.home.joined
        self.settings = checked(Settings, consent.settings) if consent else Settings()
        self.options = checked(Options, consent.options) if consent else _OFF
        self.random = np.random.default_rng(secrets.randbits(128))
        self.community, self._secret = membership.community, membership.secret
        database = node.home.database
        self.aliases, self.gathered = Aliases(database, self.community), Gathered(database, self.community)
        self.told = Told(node, self.community)
        self.proposer = Proposer(database, self.community)
        self._planned_for: object = None

    def holds(self) -> bool:
        """Whether the consent still stands. Another process may have ended it."""
        membership = self.node.home.membership
        same_place = membership is not None and membership.community == self.community
        return same_place and self.node.consent(METHOD) == self.consent

    def plan(self, functions: Mapping[HashFunction, Space]) -> None:
        """Bring records and proposals up to date with the ratings. Nothing is sent."""
        library, now = self.node.library, self.node.clock()
        self.aliases.forget_expired(now)
        if self.options.proposals:
            self.proposer.follow(library.new_list(), now)
        profile, endpoints = library.profile(), self.endpoints if self.options.live else {}
        inputs = profile.items.tobytes(), profile.stars.tobytes(), list(functions), endpoints
        if inputs == self._planned_for:
            return
        likes, wanted = likes_of(profile), {}
        buckets = {
            function: int(buckets_of(profile, function, space)[0]) for function, space in functions.items()
        }
        placed = {function: bucket for function, bucket in buckets.items() if bucket != NO_BUCKET}
        with self.node.home.database.transaction():
            if placed:
                voices = {function: self.voice(function.table, function.id) for function in placed}
                tips = self.told.deal(likes, dict(voices.values()), self.settings, self.random)
                for function, voice in voices.items():
                    card = Card(pack_items(tips[voice.alias]), endpoints.get(voice.era, b""))
                    wanted[function, placed[function]] = encode(card)
            one_secret = self.derived(b"one alias") if self.settings.aliases == "one" else None
            self.aliases.plan(wanted, set(likes.items.tolist()), one_secret, self.soon)
            if not self.options.tips:
                self.gathered.clear()
        self._planned_for = inputs

    def voice(self, table: int, function: int) -> Voice:
        return Voice(self.settings.alias_of(table), function if self.settings.aliases == "per-table" else 0)

    def soon(self) -> float:
        return self.node.clock() + self.random.uniform(0, self.options.spread)

    def derived(self, purpose: bytes) -> bytes:
        """A secret that lasts as long as the membership."""
        return hmac.digest(self._secret, b"likemind neighbours " + purpose, "sha256")

    def met(self) -> list[Met]:
        return self.gathered.neighbours(self.settings, len(self.node.catalogue))

    @property
    def endpoints(self) -> dict[int, bytes]:
        """By era. They are stored so that a `sync` beside a running `serve` plans the same records."""
        return self.node.home.recall("neighbours endpoints", dict[int, bytes]) or {}

    @endpoints.setter
    def endpoints(self, addresses: dict[int, bytes]) -> None:
        if addresses != self.endpoints:
            self.node.home.remember("neighbours endpoints", addresses or None)

    @property
    def contact(self) -> Contact | None:
        contact: Contact | None = self.node.home.recall(self._contact_name, Contact)
        return contact

    @contact.setter
    def contact(self, contact: Contact) -> None:
        if contact != self.contact:
            self.node.home.remember(self._contact_name, contact)

    @property
    def _contact_name(self) -> str:
        return f"overlay of {self.community.hex()}"
