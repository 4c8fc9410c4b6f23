"""One member's part in `neighbours`, under one consent: their stored state and their planned records."""

import hmac
import secrets
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from likemind.device.device import Device
from likemind.device.home import Consent
from likemind.maths.profiles import likes_of
from likemind.methods.neighbours.aliases import Alias, Aliases
from likemind.methods.neighbours.cache import Met, NeighbourCache
from likemind.methods.neighbours.disclosure_log import DisclosureLog
from likemind.methods.neighbours.entries import HashFunction
from likemind.methods.neighbours.functions import NO_BUCKET, buckets_of
from likemind.methods.neighbours.proposals import Proposer
from likemind.methods.neighbours.records import Card, bucket_key, encode, pack_items
from likemind.methods.neighbours.settings import NAME, NeighboursSettings, Options
from likemind.methods.spaces import Space
from likemind.protocol.charter import changed_settings

ASKED = "neighbours asked"

HASHES_SENT = "neighbours hashes sent"
_LAST_OPTIONS = "neighbours options"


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

    def __init__(self, device: Device, consent: Consent | None) -> None:
        self.device, self.consent, membership = device, consent, device.home.joined
        self.settings = (
            changed_settings(NAME, NeighboursSettings(), consent.settings)
            if consent
            else NeighboursSettings()
        )
        chosen = changed_settings(NAME, Options(), consent.options) if consent else None
        # Withdrawals keep to the delays that the member last chose.
        last = device.home.recall(_LAST_OPTIONS, Options) or Options()
        if chosen and chosen != last:
            device.home.remember(_LAST_OPTIONS, chosen)
        self.options = chosen or Options(tips=False, relay=False, spread=last.spread, hold=last.hold)
        self.random = np.random.default_rng(secrets.randbits(128))
        self.community, self._secret = membership.community, membership.secret
        database = device.home.database
        self.aliases, self.cache = (
            Aliases(database, self.community),
            NeighbourCache(database, self.community),
        )
        self.disclosures = DisclosureLog(device, self.community)
        self.proposer = Proposer(database, self.community)
        self._planned_for: object = None

    def holds(self) -> bool:
        """Whether the consent still stands. Another process may have ended it."""
        membership = self.device.home.membership
        same_place = membership is not None and membership.community == self.community
        return same_place and self.device.consent(NAME) == self.consent

    def plan(self, functions: Mapping[HashFunction, Space]) -> None:
        """Bring records and proposals up to date with the ratings. Nothing is sent."""
        library, now = self.device.library, self.device.clock()
        self.aliases.forget_expired(now)
        if self.options.proposals:
            self.proposer.follow(library.new_list(), now)
        profile, endpoints = library.profile(), self.endpoints if self.options.live else {}
        inputs = profile.items.tobytes(), profile.stars.tobytes(), list(functions), endpoints
        if inputs == self._planned_for:
            return
        buckets = {each: int(buckets_of(profile, each, space)[0]) for each, space in functions.items()}
        voices = {each: self.voice(each.table, each.id) for each in buckets if buckets[each] != NO_BUCKET}
        likes = likes_of(profile)
        with self.device.home.database.transaction():
            tips = (
                self.disclosures.deal(likes, dict(voices.values()), self.settings, self.random)
                if voices
                else {}
            )
            wanted = [
                self._alias(
                    function, Card(pack_items(tips[alias]), endpoints.get(era, b""), buckets[function])
                )
                for function, (alias, era) in voices.items()
            ]
            self.aliases.plan(wanted, set(likes.items.tolist()), self.soon)
            if not self.options.tips:
                self.cache.clear()
        self._planned_for = inputs

    def voice(self, table: int, function: int) -> Voice:
        return Voice(self.settings.alias_of(table), function if self.settings.aliases == "per-table" else 0)

    def soon(self) -> float:
        return self.device.clock() + self.random.uniform(0, self.options.spread)

    def derived(self, purpose: bytes) -> bytes:
        """A secret that lasts as long as the membership."""
        return hmac.digest(self._secret, b"likemind neighbours " + purpose, "sha256")

    def met(self) -> list[Met]:
        return self.cache.neighbours(self.device.library.profile(), self.settings)

    @property
    def endpoints(self) -> dict[int, bytes]:
        """By era. They are stored so that a `sync` beside a running `serve` plans the same records."""
        return self.device.home.recall("neighbours endpoints", dict[int, bytes]) or {}

    @endpoints.setter
    def endpoints(self, addresses: dict[int, bytes]) -> None:
        if addresses != self.endpoints:
            self.device.home.remember("neighbours endpoints", addresses or None)

    @property
    def contact(self) -> Contact | None:
        contact: Contact | None = self.device.home.recall(self._contact_name, Contact)
        return contact

    @contact.setter
    def contact(self, contact: Contact) -> None:
        if contact != self.contact:
            self.device.home.remember(self._contact_name, contact)

    @property
    def _contact_name(self) -> str:
        return f"overlay of {self.community.hex()}"

    def _alias(self, function: HashFunction, card: Card) -> Alias:
        name = bucket_key(function.id, card.bucket) if self.settings.aliases == "per-table" else b""
        return Alias(
            function.id,
            card.bucket,
            function.table,
            function.bits,
            self.derived(b"alias" + name),
            encode(card),
        )
