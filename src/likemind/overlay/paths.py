"""The origin's choice of hops. No other node has a say in it."""

from collections.abc import Collection
from typing import NamedTuple

from likemind.errors import NotReady
from likemind.limits.overlay import MIN_RELAYS
from likemind.overlay.calls import silence
from likemind.overlay.context import Context
from likemind.overlay.directory import Directory
from likemind.overlay.links import Links

GUARD_REST_SECONDS = 120
SCHEMA = "CREATE TABLE IF NOT EXISTS overlay_guards (rank INTEGER PRIMARY KEY, member BLOB NOT NULL UNIQUE)"


class TooFewRelays(NotReady):
    """A circuit among so few would hide nothing, so none is built."""


class Route(NamedTuple):
    """What an operation asks of its circuit."""

    # Members who will see the message arrive, and could match its timing if they were also a hop.
    avoid: Collection[bytes] = ()
    # The same, but many: they are only kept from the middle, and only where there are relays to spare.
    storers: Collection[bytes] = ()
    last: bytes | None = None


class Paths:
    """Guards are kept in the order first chosen. A later one stands in only while the earlier ones cannot."""

    def __init__(self, context: Context, directory: Directory, links: Links) -> None:
        self._context = context
        self._directory = directory
        self._links = links
        self._resting: dict[bytes, float] = {}
        context.database.ensure(SCHEMA)
        self.guards = self._read_guards()

    def relays(self) -> list[bytes]:
        """The other relays that are online, as far as this node knows."""
        me, is_silent = self._context.me, self._links.is_silent
        return [member for member in self._directory.online() if member != me and not is_silent(member)]

    def kept_guard(self, avoid: Collection[bytes] = ()) -> bytes | None:
        usable = self._usable_as_guards(avoid)
        return next((member for member in self.guards if member in usable), None)

    def rest(self, guard: bytes) -> None:
        self._resting[guard] = self._context.loop.time() + GUARD_REST_SECONDS

    def choose(self, route: Route, failed: Collection[bytes]) -> tuple[bytes, bytes, bytes]:
        relays, choice = self.relays(), self._context.random.choice
        if len(relays) < MIN_RELAYS or (route.last and route.last not in relays):
            raise silence()
        avoid = {*route.avoid, route.last} if route.last else set(route.avoid)
        guard = self.kept_guard(avoid) or self._adopt_guard(avoid)
        others = [member for member in relays if member != guard and member not in avoid]
        working = [member for member in others if member not in failed]
        others = working if len(working) >= 2 else others
        last = route.last or choice(others)
        others = [member for member in others if member != last]
        return guard, choice([member for member in others if member not in route.storers] or others), last

    def _usable_as_guards(self, avoid: Collection[bytes]) -> list[bytes]:
        now = self._context.loop.time()
        return [it for it in self.relays() if it not in avoid and self._resting.get(it, now) <= now]

    def _adopt_guard(self, avoid: Collection[bytes]) -> bytes:
        usable = self._usable_as_guards(avoid)
        # Another process of this member may have adopted one meanwhile.
        self.guards = self._read_guards()
        if not usable:
            raise silence()
        if guard := self.kept_guard(avoid):
            return guard
        guard = self._context.random.choice(usable)
        self._context.database.run("INSERT OR IGNORE INTO overlay_guards (member) VALUES (?)", guard)
        self.guards.append(guard)
        return guard

    def _read_guards(self) -> list[bytes]:
        return [
            row[0] for row in self._context.database.rows("SELECT member FROM overlay_guards ORDER BY rank")
        ]
