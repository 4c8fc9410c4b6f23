"""A member's place in the buckets: the hash function, the bucket that it gives, and the mates there.

The blob store checks each against the CID on the ledger. A mate whose blob is missing, altered or
malformed is left out and named, and the rest of the bucket carries on.
"""

import secrets
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from hashlib import sha256

import numpy as np

from likemind import schemas
from likemind.device.device import Device
from likemind.device.session import LedgerSession
from likemind.errors import Missing, Untrustworthy
from likemind.maths.lsh import SEEDS
from likemind.maths.profiles import Profiles
from likemind.methods.buckets import entries, hashing
from likemind.methods.buckets.scoring import BucketScorer
from likemind.methods.buckets.settings import MOST_PLANE_CELLS, BucketSettings
from likemind.methods.model.model import stored_model
from likemind.methods.spaces import Space, TasteSpace, checked_basis
from likemind.protocol.state import MAIN_TOPIC, State
from likemind.protocol.wire import cid_of, encode, short


def issue_function(session: LedgerSession, method: entries.BucketMethodName, scorer: BucketScorer) -> None:
    state, settings = session.state, scorer.settings
    buckets = hashing.bucket_count(settings, len(state.active_members()))
    if not scorer.items or not entries.is_function_due(state, method, buckets, scorer.items):
        return
    # Each function costs members some budget, so one is not made for a model that the next round replaces.
    released = [round for round in state.rounds_on(MAIN_TOPIC) if round.phase == "released"]
    if released and released[-1].layout.preliminary and entries.current_board(state, method):
        return
    function, blobs = entries.Function(secrets.randbelow(SEEDS), buckets, scorer.items), []
    if settings.space == "taste":
        if (space := TasteSpace.of(scorer.model)) is None:
            return
        blobs = [space.encode()]
        function = entries.Function(function.seed, buckets, space.dimension, cid_of(blobs[0]))
    session.queue(entries.SetBuckets(method, function), blobs)
    session.notes.append(f"{method}: published a hash function (buckets: {buckets}).")


def checked_space(
    device: Device,
    session: LedgerSession,
    method: entries.BucketMethodName,
    function: entries.Function,
    scorer: BucketScorer,
) -> Space | None:
    """None while the function's basis is not that of this node's model."""
    _check(function, scorer.settings, len(session.state.members))
    if function.basis is None:
        return hashing.rating_space(scorer.settings, function.dimension, scorer.middle, scorer.item_means)
    return _taste_space(device, session, method, function.basis, scorer)


def _check(function: entries.Function, settings: BucketSettings, members_ever: int) -> None:
    """More buckets, or another space, would disclose more than the member was told."""
    if (
        function.buckets > hashing.bucket_count(settings, members_ever)
        or (function.basis is None) != (settings.space == "ratings")
        or (settings.rule == "bits" and function.buckets.bit_count() != 1)
    ):
        raise Untrustworthy("The hash function does not follow the charter's settings; tell the organiser.")
    if hashing.bit_count(settings, function.buckets) * function.dimension > MOST_PLANE_CELLS:
        raise Untrustworthy(
            "The hash function is too large to rebuild; the organiser must set fewer buckets."
        )


def _taste_space(
    device: Device, session: LedgerSession, method: entries.BucketMethodName, cid: str, scorer: BucketScorer
) -> TasteSpace | None:
    """A basis is used only if it was this node's own model's when first seen."""
    checked, blob = stored_basis(device, method)
    if checked == cid:
        return TasteSpace.decode(blob)
    if (own := TasteSpace.of(scorer.model)) is None:
        return None
    if space := checked_basis(session, cid, own):
        device.home.remember(f"{method} basis", (cid, space.encode()))
    return space


def stored_basis(device: Device, method: entries.BucketMethodName) -> tuple[str, bytes]:
    return device.home.recall(f"{method} basis", tuple[str, bytes]) or ("", b"")


Disclosed = list[tuple[bytes, int, int, int]]
"""Each bucket ever posted: community, function, bucket, and how many buckets there were."""


@dataclass(frozen=True)
class Place:
    """Everything that one sync of one method works from."""

    device: Device
    session: LedgerSession
    method: entries.BucketMethodName
    board: entries.Board
    space: Space
    scorer: BucketScorer
    profile: Profiles
    bucket: int

    def post(self, post: entries.Post, blobs: Sequence[bytes] = ()) -> bool:
        """Queue the post unless the ledger shows it already. Returns whether it was queued."""
        session, home, fact = self.session, self.device.home, f"{self.method} buckets"
        earlier = self.board.posts.get(session.key)
        if post == earlier:
            return False
        stored = (earlier.blob, earlier.messages) if earlier else ()
        shown = session.state.community, self.board.number, post.bucket, self.board.function.buckets
        with session.database.transaction():
            if shown not in (history := home.recall(fact, Disclosed) or []):
                home.remember(fact, [*history, shown])
                session.notes.append(f"{self.method}: posted bucket {post.bucket} of {shown[3]}.")
            new = [blob for blob in blobs if cid_of(blob) not in stored]
            session.queue(entries.PostBucket(self.method, self.board.number, post), new, self.method)
        return True

    def mates(self) -> dict[bytes, entries.Post]:
        keys = mates_of(self.session.key, self.board, self.scorer.settings)
        return {key: self.board.posts[key] for key in keys}

    def digest(self, *parts: object) -> bytes:
        """Changes when `parts`, the model or the catalogue does."""
        return sha256(encode([self.session.public.recipe, self.scorer.items, *parts])).digest()


def find_place(
    device: Device, session: LedgerSession, method: entries.BucketMethodName, scorer: BucketScorer
) -> Place | None:
    """None while there is no function that this node can use, or nothing to hash."""
    board, profile = entries.current_board(session.state, method), device.library.profile()
    if board is None or not device.home.joined.is_ready(session.clock()):
        return None
    if not len(profile.items) and session.key not in board.posts:
        return None
    function, settings = board.function, scorer.settings
    if (space := checked_space(device, session, method, function, scorer)) is None:
        return None
    # Hashing thousands of raw ratings is slow, and `serve` asks every few seconds.
    ratings = profile.items.tobytes(), profile.stars.tobytes()
    source = sha256(encode([function, board.settings, ratings])).digest()
    known, bucket = device.home.recall(f"{method} bucket", tuple[bytes, int]) or (None, 0)
    if known != source:
        bucket = int(hashing.hashed(profile, space, settings, function.seed, function.buckets)[0])
        device.home.remember(f"{method} bucket", (source, bucket))
    return Place(device, session, method, board, space, scorer, profile, bucket)


def withdraw(device: Device, session: LedgerSession, method: entries.BucketMethodName) -> None:
    """Noise, limits and the record of what was disclosed stay."""
    board = session.state.part(entries.Boards).boards.get(method)
    if board and session.key in board.posts:
        with session.database.transaction():
            device.home.remember(f"{method} evidence", None)
            session.queue(entries.LeaveBucket(method))
        session.notes.append(f"{method}: left the bucket. Mates may have kept what they read.")


def settled_buckets(board: entries.Board, settings: BucketSettings) -> dict[bytes, int]:
    """By member, in the order of their first posts."""
    posted = np.array([post.bucket for post in board.posts.values()], np.int64)
    return dict(zip(board.posts, hashing.settled(posted, settings).tolist(), strict=True))


def mates_of(member: bytes, board: entries.Board, settings: BucketSettings) -> list[bytes]:
    buckets = settled_buckets(board, settings)
    together = [key for key, bucket in buckets.items() if bucket == buckets[member]]
    own = together.index(member)
    circle = next(circle for circle in hashing.circles(np.zeros(len(together), int)) if own in circle)
    return [together[place] for place in circle if place != own]


def describe_place(
    device: Device, state: State, method: entries.BucketMethodName, settings: BucketSettings
) -> list[str]:
    board, key = entries.current_board(state, method), device.key
    if board is None and settings.space == "taste" and TasteSpace.of(stored_model(device.public)) is None:
        return ["Awaits a model that knows how tastes differ, which comes from a starter or a round."]
    if board is None:
        return ["Awaits a hash function from the organiser, who must sync."]
    if key not in board.posts:
        if not device.home.joined.is_ready(device.clock()) or not len(device.library.profile().items):
            return ["Awaits your ratings: rate or import some, then say that they are ready."]
        if board.function.basis not in (None, stored_basis(device, method)[0]):
            return ["Awaits a hash function for your model: sync, or await the organiser's."]
        return ["Awaits your bucket, which the next sync posts."]
    buckets, posted = settled_buckets(board, settings), board.posts[key].bucket
    size = sum(bucket == buckets[key] for bucket in buckets.values())
    moved = f" (moved from bucket {posted}, which is too small)" if buckets[key] != posted else ""
    sharing = f"{size} of the {len(buckets)} members who take part"
    lines = [f"In bucket {buckets[key]} of {board.function.buckets}{moved}, which has {sharing}."]
    if size < settings.smallest:
        lines.append(f"Awaits a bucket of {settings.smallest}: more members must turn {method} on.")
    return lines + left_out(device, method)


def buckets_disclosed(device: Device, method: entries.BucketMethodName) -> list[str]:
    return [
        f"Bucket {bucket} of {buckets}, under hash function {number} of community {short(community)}."
        for community, number, bucket, buckets in device.home.recall(f"{method} buckets", Disclosed) or ()
    ]


class Wrapper:
    """Lasts for one sync of one method."""

    def __init__(self, device: Device, session: LedgerSession, method: str) -> None:
        self._device, self._session, self._method = device, session, method
        self._faults: list[str] = []
        self._fetched: dict[str, bytes] = {}
        session.public.database.ensure(schemas.BUCKET_BLOBS)

    def expect(self, cids: Iterable[str | None]) -> None:
        """The blobs that will be collected, in order."""
        held = {cid for (cid,) in self._session.public.database.rows("SELECT cid FROM bucket_blobs")}
        self._session.blobs.expect(cid for cid in cids if cid and cid not in held)

    def collect[T](
        self, member: bytes, what: str, cid: str | None, limit: int, read: Callable[[bytes], T]
    ) -> T | None:
        try:
            if cid is None:
                raise Untrustworthy("its post names none")
            return read(self._blob(cid, limit))
        except Missing:
            self.reject(member, what, "it is missing from the blob store")
        except Untrustworthy as error:
            self.reject(member, what, str(error))
        return None

    def reject(self, member: bytes, what: str, reason: str) -> None:
        self.report(f"Left out the {what} of {self._session.state.label(member)}: {reason.rstrip('.')}.")

    def report(self, fault: str) -> None:
        self._faults.append(fault)

    def finish(self) -> None:
        """`sync` tells of each fault once, and `status` for as long as it lasts."""
        session, known = self._session, left_out(self._device, self._method)
        if self._faults != known:
            self._device.home.remember(f"{self._method} faults", self._faults)
            session.problems += [f"{self._method}: {fault}" for fault in self._faults if fault not in known]
        if self._fetched:
            database, live = session.public.database, session.state.part(entries.Boards).live_blobs()
            with database.transaction():
                stale = [row for row in database.rows("SELECT cid FROM bucket_blobs") if row[0] not in live]
                database.run_many("DELETE FROM bucket_blobs WHERE cid = ?", stale)
                database.run_many("REPLACE INTO bucket_blobs VALUES (?, ?)", self._fetched.items())

    def _blob(self, cid: str, limit: int) -> bytes:
        blob: bytes | None = self._session.public.database.value(
            "SELECT blob FROM bucket_blobs WHERE cid = ?", cid
        )
        if blob is None:
            blob = self._fetched[cid] = self._session.blobs.get(cid, limit)
        return blob


def left_out(device: Device, method: str) -> list[str]:
    return device.home.recall(f"{method} faults", list[str]) or []
