"""A node's own verified copy of the ledger. It only ever grows."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct, msgpack

from likemind import limits, schemas
from likemind.database import Database
from likemind.device.ports import Ledger
from likemind.errors import NotReady, Refused, Step, Unreachable, Untrustworthy
from likemind.protocol.entries import Record, entry_hash, next_head
from likemind.protocol.fold import Fold, extend
from likemind.protocol.state import NO_HEAD, State
from likemind.protocol.wire import encode

# A snapshot only saves time. Raise this when `State` changes, and it is folded anew from the records.
SNAPSHOT_VERSION = 5
RECORDS_BETWEEN_SNAPSHOTS = 500


class Rewritten(Untrustworthy):
    """The ledger does not extend this node's copy."""


class Gap(Struct, frozen=True):
    """What a restored host knows of the entries that it may lack, beyond its backup's `height`.

    The backup was `age` seconds old. Members have been `heard` from since `first_heard`.
    """

    height: int
    age: float
    heard: frozenset[bytes] = frozenset()
    first_heard: float | None = None
    is_waiting: bool = True


class Replica:
    """Several processes may share the file. Each thread needs an object of its own."""

    def __init__(self, path: Path | None, community: bytes, fold: Fold) -> None:
        self.community, self.fold = community, fold
        self._database = Database(path)
        self._database.ensure(schemas.LEDGER)
        self._state: State | None = None
        self._snapshot_height = 0

    @property
    def state(self) -> State:
        """The fold of every stored record, those that another process added included."""
        self._catch_up()
        if self._state is None:
            raise NotReady(t"This node has not read the ledger yet; {Step('sync')}.")
        return self._state

    @property
    def height(self) -> int:
        return int(self._database.value("SELECT coalesce(max(position) + 1, 0) FROM records"))

    @property
    def gap(self) -> Gap | None:
        stored = self._database.value("SELECT gap FROM recovery")
        return msgpack.decode(stored, type=Gap) if stored else None

    @gap.setter
    def gap(self, gap: Gap | None) -> None:
        self._database.run("REPLACE INTO recovery VALUES (1, ?)", gap and encode(gap))

    def take_page(self, start: int, page: list[Record]) -> None:
        """Check and store records from index `start` on. They must agree with any that are held."""
        signed = self.fold.well_signed([record.entry for record in page])
        with self._changing():
            for position, (record, is_signed) in enumerate(zip(page, signed, strict=True), start):
                self._take(position, record, is_signed)

    def follow(self, ledger: Ledger) -> None:
        """Fetch and check what is new. Each page starts with the last record known, to prove its history."""
        while True:
            known = self.height
            start = max(known - 1, 0)
            page = ledger.read(start)
            if not page or (known and page[0] != self.records(start, 1)[0]):
                raise Rewritten(
                    f"The ledger does not extend the {known} entries that this node verified: it was "
                    "rewritten or rolled back. Nothing was taken from it; tell the organiser and others."
                )
            if start + len(page) == known:
                break
            self.take_page(start, page)
        # Only now, or a newcomer would save the whole state after every page.
        if self._is_snapshot_due():
            with self._changing():
                self._snapshot()

    def sequence(self, entry: bytes, time: int) -> None:
        """Give the entry the next place, as the host does. One that breaks a rule is refused instead."""
        refusal = None
        with self.writing():
            if self.holds(entry):
                return
            if self._state is None:
                self._state = self._begin(time, entry)
            else:
                time = self._state.time_of(time)
                try:
                    self.fold.apply(self._state, time, entry)
                    extend(self._state, time, entry)
                except Refused as error:
                    refusal = error
            if refusal is None:
                self._store(self._state, Record(time, entry, self._state.head), None)
        if refusal:
            raise refusal

    def records(self, start: int, count: int = limits.PAGE_RECORDS) -> list[Record]:
        """At most a page."""
        sizes = self._database.rows(
            "SELECT length(entry) FROM records WHERE position >= ? ORDER BY position LIMIT ?", start, count
        )
        room, end = limits.PAGE_BYTES, start
        for (size,) in sizes:
            room -= size
            end += room >= 0
        query = "SELECT time, entry, head FROM records WHERE position >= ? AND position < ? ORDER BY position"
        return [Record(*row) for row in self._database.rows(query, start, end)]

    def holds(self, entry: bytes) -> bool:
        return bool(self._database.value("SELECT 1 FROM records WHERE hash = ?", entry_hash(entry)))

    def fault_of(self, entry: bytes) -> str | None:
        query = "SELECT fault FROM records WHERE hash = ? ORDER BY position LIMIT 1"
        fault: str | None = self._database.value(query, entry_hash(entry))
        return fault

    def first_fault(self, after: int, fault: str | None = None) -> tuple[int, str] | None:
        """The number of the first invalid entry past `after`, and its fault, which may be asked for."""
        found = self._database.rows(
            "SELECT position + 1, fault FROM records INDEXED BY faulty WHERE fault IS NOT NULL "
            "AND fault = coalesce(?, fault) AND position >= ? ORDER BY position LIMIT 1",
            fault,
            after,
        )
        return found[0] if found else None

    def faults(self) -> list[tuple[int, str]]:
        """The number of each invalid entry, and what was wrong with it."""
        return self._database.rows(
            "SELECT position + 1, fault FROM records WHERE fault IS NOT NULL ORDER BY 1"
        )

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """All that is stored inside reaches the disk at once, or not at all."""
        with self._changing():
            yield
            self._snapshot()

    @contextmanager
    def _changing(self) -> Iterator[None]:
        try:
            with self._database.transaction():
                self._catch_up()
                yield
        except BaseException:
            self._state = None  # it may be ahead of what reached the disk
            raise

    def _take(self, position: int, record: Record, is_signed: bool) -> None:
        height = self._state.height if self._state else 0
        previous = self._state.head_at(position) if self._state else NO_HEAD
        if record.head != next_head(previous, record.time, record.entry) or (
            self._state and position < height and record.head != self._state.head_at(position + 1)
        ):
            raise Untrustworthy(
                f"Entry {position + 1} does not follow from those before it: the ledger was rewritten. "
                "Nothing was taken from it; tell the organiser and other members."
            )
        if position >= limits.LEDGER_RECORDS:
            raise Untrustworthy(
                f"The ledger is longer than {limits.LEDGER_RECORDS:,} entries; tell the organiser."
            )
        if self._state is None:
            self._state = self._begin(record.time, record.entry)
            self._store(self._state, record, None)
        elif position == height:
            self._store(self._state, record, self.fold.take(self._state, record, verify=not is_signed))

    def _begin(self, time: int, entry: bytes) -> State:
        if entry_hash(entry) != self.community:
            raise Untrustworthy("The ledger is not that of the community in the invite; ask the organiser.")
        return self.fold.begin(time, entry)

    def _store(self, state: State, record: Record, fault: str | None) -> None:
        row = (state.height - 1, record.time, record.entry, record.head, entry_hash(record.entry), fault)
        self._database.run("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?)", *row)

    def _catch_up(self) -> None:
        """Only a record with a fault is checked again: an older version may not have understood it."""
        if self._state is None:
            saved = self._database.value("SELECT state FROM snapshot WHERE version = ?", SNAPSHOT_VERSION)
            self._state = self.fold.resume(saved) if saved else None
            self._snapshot_height = self._state.height if self._state else 0
        query = "SELECT time, entry, head, fault FROM records WHERE position >= ? ORDER BY position"
        for time, entry, head, fault in self._database.rows(query, self._state.height if self._state else 0):
            if self._state is None:
                self._state = self._begin(time, entry)
            else:
                self.fold.take(self._state, Record(time, entry, head), verify=bool(fault))

    def _is_snapshot_due(self) -> bool:
        """The gap grows with the ledger, so that saving costs a constant for each record."""
        height = self._state.height if self._state else 0
        return height - self._snapshot_height >= max(RECORDS_BETWEEN_SNAPSHOTS, height // 50)

    def _snapshot(self) -> None:
        if (state := self._state) and self._is_snapshot_due():
            self._database.run("DELETE FROM snapshot")
            self._database.run(
                "INSERT INTO snapshot VALUES (?, ?, ?)", SNAPSHOT_VERSION, state.height, encode(state)
            )
            self._snapshot_height = state.height


class EmbeddedLedger(Ledger):
    """The host's own copy is the original, and its clock dates the entries."""

    def __init__(self, replica: Replica, clock: Callable[[], float]) -> None:
        self._replica, self._clock = replica, clock

    def append(self, entry: bytes) -> None:
        if (gap := self._replica.gap) and gap.is_waiting:
            raise Unreachable("The host was restored and is catching up from its members; try again later.")
        self._replica.sequence(entry, int(self._clock()))

    @contextmanager
    def together(self) -> Iterator[dict[bytes, str]]:
        with self._replica.writing():
            yield {}

    def read(self, start: int) -> list[Record]:
        return self._replica.records(start)
