"""What the bucket methods keep on the ledger: a hash function each, and one post for each member.

A new post replaces the member's last, and a new function clears them all, so the state stays bounded.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from likemind.limits import CATALOGUE_ITEMS
from likemind.methods.buckets.settings import HIGHEST_NOISE_LEVEL, MOST_BUCKETS, MOST_FUNCTIONS
from likemind.protocol.charter import Settings
from likemind.protocol.entries import Act, Action, Extension, require
from likemind.protocol.state import MAIN_TOPIC, Part, State
from likemind.protocol.wire import Cid, Count, Key

BucketMethodName = Literal["bucket-average", "private-knn", "open-profiles"]


class Function(Struct, frozen=True, forbid_unknown_fields=True):
    """With the charter's settings, enough to rebuild the hyperplanes. `basis` is that of a taste space."""

    seed: Annotated[int, Meta(ge=0, lt=2**32)]
    buckets: Annotated[int, Meta(ge=1, le=MOST_BUCKETS)]
    dimension: Annotated[int, Meta(ge=1, le=CATALOGUE_ITEMS)]
    basis: Cid | None = None


class Post(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """`blob` is a noisy profile of `items` cells at `level`, or a query. `messages` are sealed to `key`s."""

    bucket: Count
    blob: Cid | None = None
    items: Count = 0
    level: Annotated[int, Meta(ge=1, le=HIGHEST_NOISE_LEVEL)] = 1
    key: Key | None = None
    messages: Cid | None = field(default=None, name="letters")


class Board(Struct):
    """One method's function, the settings and the model under which it was made, and who posted what."""

    number: int
    function: Function
    settings: Settings
    model: str
    last_arrival: int
    posts: dict[bytes, Post] = {}


class Boards(Part):
    boards: dict[str, Board] = field(default_factory=dict)

    def live_blobs(self) -> set[str]:
        named = {board.function.basis for board in self.boards.values()}
        for board in self.boards.values():
            named.update(cid for post in board.posts.values() for cid in (post.blob, post.messages))
        return {cid for cid in named if cid}

    def forget(self, member: bytes) -> None:
        for board in self.boards.values():
            board.posts.pop(member, None)


def current_board(state: State, method: str) -> Board | None:
    """None until there is a function for the charter's settings as they are now."""
    board = state.part(Boards).boards.get(method)
    return board if board and board.settings == state.charter.methods.get(method) else None


def is_function_due(state: State, method: str, buckets: int, dimension: int) -> bool:
    """Every function measures members' ratings afresh, so the organiser needs a reason for a new one."""
    board = current_board(state, method)
    if board is None:
        return True
    old = board.function
    outdated = board.model != _model(state) if old.basis else dimension >= 1.25 * old.dimension
    return board.number < MOST_FUNCTIONS and (outdated or buckets >= 2 * old.buckets)


class SetBuckets(Action, frozen=True):
    by = "organiser"
    method: BucketMethodName
    function: Function

    def apply(self, state: State, act: Act) -> None:
        function, earlier = self.function, state.part(Boards).boards.get(self.method)
        number = earlier.number + 1 if earlier else 1
        require(
            self.method in state.charter.methods, f"The charter does not allow {self.method}; amend it first."
        )
        require(
            number <= MOST_FUNCTIONS,
            f"{self.method} has had all its {MOST_FUNCTIONS} hash functions; restore its last settings.",
        )
        require(
            is_function_due(state, self.method, function.buckets, function.dimension),
            "Nothing has changed since the last hash function; keep it.",
        )
        require(
            function.basis or function.dimension == state.catalogue_size,
            "A hash function of raw ratings must cover the whole catalogue, or it could single out items.",
        )
        settings = state.charter.methods[self.method]
        state.part(Boards).boards[self.method] = Board(number, function, settings, _model(state), act.time)


class PostBucket(Action, frozen=True):
    method: BucketMethodName
    function: Count
    post: Post

    def apply(self, state: State, act: Act) -> None:
        board, post = current_board(state, self.method), self.post
        require(board and board.number == self.function, "The hash function has changed; sync.")
        assert board
        require(
            post.bucket < board.function.buckets,
            f"{state.label(act.author)} posted bucket {post.bucket}, but there are only "
            f"{board.function.buckets}; the post was left out.",
        )
        require(post.items <= state.catalogue_size, "The profile is longer than the catalogue.")
        require(board.posts.get(act.author) != post, "Nothing has changed since this member's last post.")
        if act.author not in board.posts:
            board.last_arrival = act.time
        board.posts[act.author] = post


class LeaveBucket(Action, frozen=True):
    method: BucketMethodName

    def apply(self, state: State, act: Act) -> None:
        board = state.part(Boards).boards.get(self.method)
        require(board and board.posts.pop(act.author, None), "This member is in no bucket.")


def _model(state: State) -> str:
    released = sum(round.phase == "released" for round in state.rounds_on(MAIN_TOPIC))
    return f"{state.starter} {released}"


EXTENSION = Extension(Boards, (SetBuckets, PostBucket, LeaveBucket))
