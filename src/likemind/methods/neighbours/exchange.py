"""What a member does over the overlay: publish, look up, ask and propose."""

import math
from collections.abc import Iterable

from likemind.methods.neighbours.aliases import LIFETIME, LONGEST_LIFE, Alias
from likemind.methods.neighbours.cache import Met
from likemind.methods.neighbours.overlay.facade import Overlay
from likemind.methods.neighbours.overlay.keys import alias_key
from likemind.methods.neighbours.overlay.peer import Publication
from likemind.methods.neighbours.records import (
    Estimate,
    Request,
    Suggestions,
    bucket_key,
    decode,
    encode,
    pack_items,
    unpack_items,
)
from likemind.methods.neighbours.settings import MOST_ALIASES_ASKED, MOST_ASKED_ITEMS
from likemind.methods.neighbours.sharing import HASHES_SENT, Contact, Sharing
from likemind.protocol.wire import chunks

SECONDS_TO_A_RETRY = 60
_SECONDS_FOR_LOOKUPS = 1.0
_DECOY_SHARE = 0.25
_ENDPOINTS_ASKED = "neighbours endpoints asked"


class Exchange:
    def __init__(self, sharing: Sharing, overlay: Overlay, host: bytes) -> None:
        self._sharing, self._overlay, self._host = sharing, overlay, host

    def take_bearings(self) -> str | None:
        """Why nothing can be sent, if so. `status` shows it."""
        status = self._overlay.status()
        self._sharing.contact = Contact(status.relays, status.reason, status.dropped)
        return status.reason

    def do_everything(self) -> list[str]:
        """All that a single `sync` does. It cannot wait, so relays hold its records back. Returns notes."""
        sharing, options = self._sharing, self._sharing.options
        due = due_records(sharing, early=True)
        published = self.publish(due, options.hold)
        current = [alias for alias in sharing.aliases.all() if alias.current]
        read = self.look_up(current, 0, min(options.spread, _SECONDS_FOR_LOOKUPS))
        proposed = self.propose()
        later = f" within {math.ceil(options.hold / 60)} min" if options.hold else ""
        sent = later + ", or to renew within a day" * any(map(self._is_renewal, due))
        notes = {
            f"Sent {published} of {len(due)} records, for relays to publish or withdraw{sent}.": due,
            f"Could read only {read} of {len(current)} buckets; sync again later.": read < len(current),
            f"Sent {proposed} anonymous proposals, for relays to deliver{later}.": proposed,
        }
        return [note for note, happened in notes.items() if happened]

    def publish(self, due: list[Alias], hold: float = 0) -> int:
        if not due:
            return 0
        sharing, now = self._sharing, self._sharing.device.clock()
        database, vary = sharing.device.home.database, sharing.random.uniform
        # Noted first: a record may be seen even if its receipts are lost, or this process dies.
        with database.transaction():
            attempts = [
                alias
                for alias in due
                if sharing.aliases.change(
                    alias,
                    expires=now + LONGEST_LIFE if alias.card else alias.expires,
                    publish_at=now + SECONDS_TO_A_RETRY * vary(0.5, 1.5),
                )
            ]
            sharing.disclosures.mark_sent(tip for alias in attempts for tip in alias.tips)
            self._note_hashes()
        renewed = [alias for alias in attempts if self._is_renewal(alias)]
        changed = [alias for alias in attempts if not self._is_renewal(alias)]
        stored = self._overlay.put(_records(changed), hold=hold) + self._overlay.renew(_records(renewed))
        with database.transaction():
            for alias, is_stored in zip(changed + renewed, stored, strict=True):
                if is_stored:
                    sharing.aliases.confirm(alias, now + LIFETIME * vary(0.2, 0.5))
        return sum(stored)

    def look_up(self, due: list[Alias], pause: float, spread: float = 0) -> int:
        """Read these records' buckets, and again after about `pause`. Returns how many could be read."""
        if not due:
            return 0
        sharing, now = self._sharing, self._sharing.device.clock()
        own = {alias_key(alias.secret) for alias in sharing.aliases.all()}
        decoys = [decoy for alias in due if (decoy := self._decoy(alias))]
        self._note_hashes()
        buckets = self._overlay.get([alias.key for alias in due], decoys, spread)
        with sharing.device.home.database.transaction():
            for alias in due:
                still_wanted = sharing.aliases.change(
                    alias, read_at=now + pause * sharing.random.uniform(0.5, 1.5)
                )
                if still_wanted and (records := buckets.get(alias.key)) is not None:
                    others = [(record.alias, record.payload) for record in records if record.alias not in own]
                    sharing.cache.keep_bucket(alias.table, alias.bucket, others, sharing.settings)
            sharing.cache.forget_strangers(sharing.settings)
        self._greet_new_endpoints()
        return len(buckets)

    def request(self, asked: list[Met] | None = None) -> list[tuple[Met, dict[int, float]]]:
        """Ask for recommendations. Returns the stars by item of each neighbour that answered."""
        answers = []
        for met, reply in self._ask(self._reachable() if asked is None else asked, Request()):
            tenths = decode(reply, Suggestions) or {}
            answers.append((met, {item: tenths[item] / 10 for item in self._keep(met, tenths)}))
        return answers

    def estimate(self, items: list[int]) -> list[tuple[Met, list[int]]]:
        """Ask about `items`. Returns those that each neighbour that answered would recommend."""
        answers: dict[bytes, tuple[Met, list[int]]] = {}
        for part in chunks(items, MOST_ASKED_ITEMS):
            for met, reply in self._ask(self._reachable(), Estimate(pack_items(part))):
                flagged = self._keep(met, (item for item in unpack_items(reply) if item in part))
                answers.setdefault(met.alias, (met, []))[1].extend(flagged)
        return list(answers.values())

    def propose(self) -> int:
        sharing = self._sharing
        if not (messages := due_proposals(sharing)):
            return 0
        sharing.proposer.mark_sent(messages, delivered=False)
        saved = self._overlay.send(self._host, messages, sharing.options.hold)
        sharing.proposer.mark_sent([m for m, is_saved in zip(messages, saved, strict=True) if is_saved], True)
        return sum(saved)

    def _is_renewal(self, alias: Alias) -> bool:
        """A member who wants nothing held back has renewals put as changes are."""
        return bool(alias.published and self._sharing.options.hold)

    def _note_hashes(self) -> None:
        home = self._sharing.device.home
        if not home.recall(HASHES_SENT, bool):
            home.remember(HASHES_SENT, True)

    def _greet_new_endpoints(self) -> None:
        """An alias soon has nothing more to say, so it is asked once at each endpoint that it opens."""
        home, live = self._sharing.device.home, [met for met in self._sharing.met() if met.endpoint]
        asked = home.recall(_ENDPOINTS_ASKED, set[bytes]) or set()
        if fresh := [met for met in live if met.endpoint not in asked][:MOST_ALIASES_ASKED]:
            self.request(fresh)
            still_open = asked & {met.endpoint for met in live}
            home.remember(_ENDPOINTS_ASKED, still_open | {met.endpoint for met in fresh})

    def _reachable(self) -> list[Met]:
        return [met for met in self._sharing.met() if met.endpoint][:MOST_ALIASES_ASKED]

    def _ask(self, asked: list[Met], question: Estimate | Request) -> list[tuple[Met, bytes]]:
        replies = self._overlay.ask([(met.endpoint, encode(question)) for met in asked]) if asked else []
        return [(met, reply) for met, reply in zip(asked, replies, strict=True) if reply is not None]

    def _keep(self, met: Met, items: Iterable[int]) -> list[int]:
        size = len(self._sharing.device.catalogue)
        listed = (item for item in items if item < size)
        return self._sharing.cache.keep_answer(met.alias, listed, self._sharing.settings)

    def _decoy(self, alias: Alias) -> bytes | None:
        """Always the same for one record, or the real bucket would be the one that keeps coming back."""
        drawn = self._sharing.derived(b"decoy" + alias.key)
        if alias.is_read_whole or drawn[0] >= 256 * _DECOY_SHARE:
            return None
        buckets = 1 << alias.bits
        return bucket_key(
            alias.function, (alias.bucket + 1 + int.from_bytes(drawn[1:]) % (buckets - 1)) % buckets
        )


def due_records(sharing: Sharing, early: bool = False) -> list[Alias]:
    """With `early`, changes count as due before their time."""
    now = sharing.device.clock()
    return [
        alias
        for alias in sharing.aliases.all()
        if alias.publish_at is not None and (alias.publish_at <= now or (early and not alias.published))
    ]


def due_proposals(sharing: Sharing) -> list[bytes]:
    return sharing.proposer.due(sharing.device.clock()) if sharing.options.proposals else []


def _records(aliases: list[Alias]) -> list[Publication]:
    return [Publication(alias.secret, alias.key, alias.card, LIFETIME) for alias in aliases]
