"""This member's records in the overlay, and when each is next published and its bucket next read.

Every record keeps its own random times, since records that changed together would be seen to be one member's.
"""

from collections.abc import Callable, Collection
from typing import NamedTuple

from likemind.database import Database
from likemind.methods.neighbours import schemas
from likemind.methods.neighbours.overlay.limits import EXPIRY_BLUR, USUAL_LIFETIME_SECONDS
from likemind.methods.neighbours.records import Card, bucket_key, decode, unpack_items
from likemind.methods.neighbours.settings import MOST_BITS_READ_WHOLE

LIFETIME = USUAL_LIFETIME_SECONDS
LONGEST_LIFE = (1 + EXPIRY_BLUR) * LIFETIME
WITHDRAWN = b""

_UNCHANGED = "community = ? AND function = ? AND bucket = ? AND secret = ? AND card = ? AND current = ?"


class Alias(NamedTuple):
    function: int
    bucket: int
    table: int
    bits: int
    secret: bytes
    card: bytes
    current: bool = True
    published: bool = False
    publish_at: float | None = None
    read_at: float | None = None
    expires: float | None = None

    @property
    def is_read_whole(self) -> bool:
        return self.bits <= MOST_BITS_READ_WHOLE

    @property
    def key(self) -> bytes:
        """Where the overlay stores the record."""
        return bucket_key(self.function, None if self.is_read_whole else self.bucket)

    @property
    def place(self) -> tuple[bytes, bytes]:
        """A record replaces the earlier one in its place."""
        return self.key, self.secret

    @property
    def tips(self) -> list[int]:
        return unpack_items(decode(self.card, Card).tips) if self.card else []


class Aliases:
    def __init__(self, database: Database, community: bytes) -> None:
        self._database, self._community = database, community
        database.ensure(schemas.ALIASES)

    def all(self) -> list[Alias]:
        rows = self._database.rows("SELECT * FROM neighbours_aliases WHERE community = ?", self._community)
        return [Alias(*row[1:]) for row in rows]

    def plan(self, wanted: Collection[Alias], likes: Collection[int], when: Callable[[], float]) -> None:
        """Make `wanted` the current records.

        A record under a replaced function stays until it expires, for nodes that have not refreshed.
        One in a bucket that the member has left, or with a tip outside `likes`, is withdrawn.
        """
        in_use = {alias.function for alias in wanted}
        with self._database.transaction():
            known = {alias.place: alias for alias in self.all()}
            for alias in wanted:
                before = known.pop(alias.place, None)
                if before is None or (before.card, before.current) != (alias.card, True):
                    if before:
                        self._delete(before)
                    expires = before.expires if before else None
                    self._save(alias._replace(publish_at=when(), read_at=when(), expires=expires))
            for alias in known.values():
                past = alias._replace(current=False, read_at=None)
                stays = wanted and alias.function not in in_use and all(tip in likes for tip in alias.tips)
                if alias.expires is None:
                    self._delete(alias)
                elif alias.card and not (stays and alias.published):
                    self._save(past._replace(card=WITHDRAWN, published=False, publish_at=when()))
                elif alias.current:
                    self._save(past._replace(publish_at=None))

    def scatter_overdue(self, before: float, when: Callable[[], float]) -> None:
        """What fell due while the device slept, or relays were few, must not all go at once."""
        for alias in self.all():
            times = {"publish_at": alias.publish_at, "read_at": alias.read_at}
            if overdue := [name for name, time in times.items() if time is not None and time < before]:
                self.change(alias, **{name: when() for name in overdue})

    def forget_expired(self, now: float) -> None:
        self._database.run(
            "DELETE FROM neighbours_aliases WHERE community = ? AND NOT current AND expires < ?",
            self._community,
            now,
        )

    def change(self, alias: Alias, **changes: object) -> bool:
        """False, and nothing changes, if the record was planned anew meanwhile."""
        columns = ", ".join(f"{name} = ?" for name in changes)
        sql = f"UPDATE neighbours_aliases SET {columns} WHERE {_UNCHANGED}"
        return bool(self._database.run(sql, *changes.values(), *self._identity(alias)).rowcount)

    def confirm(self, alias: Alias, renew_at: float) -> None:
        """The storers have signed for this record."""
        if alias.card:
            self.change(alias, published=True, publish_at=renew_at)
        else:
            self._delete(alias)

    def _save(self, alias: Alias) -> None:
        marks = ", ?" * len(alias)
        self._database.run(f"REPLACE INTO neighbours_aliases VALUES (?{marks})", self._community, *alias)

    def _delete(self, alias: Alias) -> None:
        self._database.run(f"DELETE FROM neighbours_aliases WHERE {_UNCHANGED}", *self._identity(alias))

    def _identity(self, alias: Alias) -> tuple[object, ...]:
        return self._community, alias.function, alias.bucket, alias.secret, alias.card, alias.current
