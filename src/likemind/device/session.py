"""A member at work on the ledger. What it posts waits in a durable outbox until the ledger shows it."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from likemind.catalogue.item import Item
from likemind.database import Database
from likemind.device.ports import Blobs, Ledger
from likemind.device.public_state import PublicState
from likemind.errors import NotReady, Parameter, Refused, Step, Unreachable, Untrustworthy
from likemind.protocol.cataloguing import Renaming, Revisions
from likemind.protocol.crypto import Signer
from likemind.protocol.entries import Act, Action, sign_entry
from likemind.protocol.state import State
from likemind.protocol.wire import decode, encode

ROUNDS_NAMED = 3


class LedgerSession:
    """`database` is the member's own. `notes` and `problems` collect what to tell them afterwards."""

    def __init__(
        self,
        signer: Signer,
        database: Database,
        public: PublicState,
        ledger: Ledger,
        blobs: Blobs,
        clock: Callable[[], float],
        read_methods: Callable[[LedgerSession], None],
    ) -> None:
        self.signer, self.key, self.crypto = signer, signer.public, signer.crypto
        self.database, self.public, self.clock = database, public, clock
        self.ledger, self.blobs, self._read_methods = ledger, blobs, read_methods
        self.spared = blobs
        """The same store, for blobs of which this node may keep a spare."""
        self.notes: list[str] = []
        self.problems: list[str] = []

    @property
    def state(self) -> State:
        return self.public.replica.state

    @property
    def organises(self) -> bool:
        return self.key == self.state.organiser

    @property
    def now(self) -> float:
        """For measuring from times on the ledger. A chain's clock may be ahead of this device's."""
        return max(self.clock(), self.state.time)

    def follow(self) -> None:
        self.public.replica.follow(self.ledger)

    def read(self) -> None:
        """Fetch what the ledger now names: catalogue additions, and whatever the methods publish to all."""
        database, charter = self.public.database, encode(self.state.charter)
        for method, revision in self.state.revisions.items():
            if self.public.revision(method) != revision:
                database.run("REPLACE INTO revisions VALUES (?, ?)", method, revision)
        if database.value("SELECT charter FROM charter") != charter:
            database.run("REPLACE INTO charter VALUES (1, ?)", charter)
        _extend_catalogue(self.public, self.state, self.blobs, self.spared)
        self._read_methods(self)

    def queue(self, action: Action, blobs: Sequence[bytes] = (), method: str | None = None) -> bytes:
        """Sign now and send later, always the same bytes. Joins the caller's transaction, if any.

        Name the `method` if the entry discloses anything, so that it is dropped when consent ends.
        """
        state = self.state
        with self.database.transaction():
            # The ledger's count matters in a restored home, whose own is out of date.
            posted = state.members[self.key].sequence if self.key in state.members else 0
            signed = self.database.value("SELECT last FROM sequences WHERE author = ?", self.key) or 0
            sequence = max(posted, signed) + 1
            entry = sign_entry(self.signer, state, sequence, action)
            self.database.run("REPLACE INTO sequences VALUES (?, ?)", self.key, sequence)
            row = self.key, sequence, method, entry, encode(list(blobs))
            self.database.run("INSERT INTO outbox VALUES (?, ?, ?, ?, ?)", *row)
        return entry

    def post(self, action: Action, blobs: Sequence[bytes] = ()) -> bytes:
        """Queue and deliver, and return the entry. Raises `Refused` if the entry breaks a rule."""
        entry = self.queue(action, blobs)
        if refusal := self.deliver().get(entry):
            raise Refused(refusal)
        return entry

    def spare_rounds(self, *actions: Action) -> None:
        """Raise if these would end a round that has contributions. They are tried on a copy of the state."""
        state = self.state
        after = self.public.replica.fold.resume(encode(state))
        for action in actions:
            action.apply(after, Act(self.key, state.time, b"", self.crypto))
        if ended := [r for r in state.rounds.values() if r.contributions and not after.rounds[r.id].is_live]:
            warning = " ".join(round.loss_in_words() for round in ended[:ROUNDS_NAMED])
            raise NotReady(t"{warning} To go ahead, pass {Parameter('abandon')}.")

    def queued(self) -> int:
        return int(self.database.value("SELECT count(*) FROM outbox WHERE author = ?", self.key))

    def discard(self, method: str) -> None:
        self.database.run("DELETE FROM outbox WHERE author = ? AND method = ?", self.key, method)

    def discard_all(self, but: str = "") -> None:
        self.database.run("DELETE FROM outbox WHERE author = ? AND method IS NOT ?", self.key, but)

    def send_last(self) -> None:
        """For a member who is out once these are sent, and so cannot read them back. Refusals are final."""
        query = "SELECT sequence, entry FROM outbox WHERE author = ? ORDER BY sequence"
        for sequence, entry in self.database.rows(query, self.key):
            with suppress(Refused):
                self._send(sequence, entry)
        self.discard_all()

    def deliver(self) -> dict[bytes, str]:
        """Send the outbox in order and read the result. Returns why each refused entry was refused."""
        replica = self.public.replica
        query = "SELECT sequence, entry FROM outbox WHERE author = ? ORDER BY sequence"
        waiting = self.database.rows(query, self.key)
        if not waiting:
            return {}
        refusals = {}
        # A lone entry may come with a large blob, and the host's ledger should not be locked meanwhile.
        with self.ledger.together() if len(waiting) > 1 else nullcontext({}) as late:
            for sequence, entry in waiting:
                try:
                    if not replica.holds(entry):
                        self._send(sequence, entry)
                except Refused as refusal:
                    refusals[entry] = str(refusal)
        refusals |= late
        try:
            self.follow()
        except Refused:
            if not refusals:  # which would say better why this node is shut out
                raise
        settled = [
            (self.key, sequence) for sequence, entry in waiting if entry in refusals or replica.holds(entry)
        ]
        self.database.run_many("DELETE FROM outbox WHERE author = ? AND sequence = ?", settled)
        if len(settled) < len(waiting):
            raise Unreachable(t"The ledger took an entry but does not show it; {Step('sync')} later.")
        return refusals | {entry: fault for _, entry in waiting if (fault := replica.fault_of(entry))}

    def _send(self, sequence: int, entry: bytes) -> None:
        query = "SELECT blobs FROM outbox WHERE author = ? AND sequence = ?"
        if stored := self.database.value(query, self.key, sequence):  # or another process has sent it
            for blob in msgspec.msgpack.decode(stored):
                self.spared.put(blob)
            self.ledger.append(entry)


def _extend_catalogue(public: PublicState, state: State, blobs: Blobs, spared: Blobs) -> None:
    first, held = 0, len(public.catalogue)
    for addition in state.additions:
        if first >= held:
            # The length is part of the shape, so that a longer list is refused before it is built.
            length = Meta(min_length=addition.items, max_length=addition.items)
            # What a community was founded with is in every backup.
            source = spared if first >= state.starter_items else blobs
            items = _catalogue_part(source.get(addition.blob), Annotated[list[Item], length])
            with public.database.transaction():
                if len(public.catalogue) == first:  # or another process was quicker
                    public.catalogue.extend(items)
        first += addition.items
    for step in range(public.catalogue.renamings, len(state.renamings)):
        public.catalogue.rename(step, _catalogue_part(spared.get(state.renamings[step]), Renaming))
    for update in state.updates:
        if update.step > public.catalogue.updates:
            # One for each item, and none for an item to come, whatever the blobs hold.
            revisions = {
                revision.position: revision
                for blob in update.blobs
                for revision in _catalogue_part(spared.get(blob), Revisions)
                if revision.position < update.size
            }
            public.catalogue.update(update.step, revisions.values(), update.afresh)


def _catalogue_part(blob: bytes, shape: Any) -> Any:
    try:
        return decode(blob, shape, "Part of the catalogue")
    except Refused as refusal:
        raise Untrustworthy(f"{refusal} Tell the organiser.") from refusal
