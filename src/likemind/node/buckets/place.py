"""A member's place in the buckets: the bucket that it posts, and the mates there."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

import numpy as np

from likemind.blobs.cid import cid_of
from likemind.community.buckets import (
    Board,
    LeaveBucket,
    Method,
    Post,
    PostBucket,
    current_board,
)
from likemind.community.keys import Signer
from likemind.community.state import State
from likemind.community.wire import encode, short
from likemind.maths.profiles import Profiles
from likemind.methods.buckets import hashing, moving
from likemind.methods.buckets.scoring import Scorer
from likemind.methods.buckets.settings import BucketSettings
from likemind.methods.spaces import Space, TasteSpace
from likemind.node.base import NodeBase
from likemind.node.buckets.functions import checked_basis, checked_space
from likemind.node.buckets.wrapper import left_out
from likemind.node.contributing import is_ready
from likemind.roles.party import Party

Disclosed = list[tuple[bytes, int, int, int]]
"""Each bucket ever posted: community, function, bucket, and how many buckets there were."""


@dataclass(frozen=True)
class Place:
    """Everything that one sync of one method works from."""

    node: NodeBase
    party: Party
    method: Method
    board: Board
    space: Space
    scorer: Scorer
    profile: Profiles
    bucket: int

    def post(self, post: Post, blobs: Sequence[bytes] = ()) -> bool:
        """Queue the post unless the ledger shows it already. Returns whether it was queued."""
        party, home, fact = self.party, self.node.home, f"{self.method} buckets"
        earlier = self.board.posts.get(party.key)
        if post == earlier:
            return False
        stored = (earlier.blob, earlier.letters) if earlier else ()
        shown = party.state.community, self.board.number, post.bucket, self.board.function.buckets
        with party.database.transaction():
            if shown not in (history := home.recall(fact, Disclosed) or []):
                home.remember(fact, [*history, shown])
                party.notes.append(f"{self.method}: posted bucket {post.bucket} of {shown[3]}.")
            new = [blob for blob in blobs if cid_of(blob) not in stored]
            party.queue(PostBucket(self.method, self.board.number, post), new, self.method)
        return True

    def mates(self) -> dict[bytes, Post]:
        keys = mates_of(self.party.key, self.board, self.scorer.settings)
        return {key: self.board.posts[key] for key in keys}

    def digest(self, *parts: object) -> bytes:
        """Changes when `parts`, the model or the catalogue does."""
        return sha256(encode([self.party.commons.recipe, self.scorer.items, *parts])).digest()


def find_place(node: NodeBase, party: Party, method: Method, scorer: Scorer) -> Place | None:
    """None while there is no function that this node can use, or nothing to hash."""
    board, profile = current_board(party.state, method), node.library.profile()
    if board is None or not is_ready(node.home.joined, party.clock()):
        return None
    if not len(profile.items) and party.key not in board.posts:
        return None
    function, settings = board.function, scorer.settings
    if (space := checked_space(node, party, method, function, scorer)) is None:
        return None
    # Hashing thousands of raw ratings is slow, and `serve` asks every few seconds.
    ratings = profile.items.tobytes(), profile.stars.tobytes()
    source = sha256(encode([function, board.settings, ratings])).digest()
    known, bucket = node.home.recall(f"{method} bucket", tuple[bytes, int]) or (None, 0)
    if known != source:
        bucket = int(hashing.hashed(profile, space, settings, function.seed, function.buckets)[0])
        node.home.remember(f"{method} bucket", (source, bucket))
    return Place(node, party, method, board, space, scorer, profile, bucket)


def withdraw(node: NodeBase, party: Party, method: Method) -> None:
    """Noise, limits and the record of what was disclosed stay."""
    board = party.state.buckets.boards.get(method)
    if board and party.key in board.posts:
        with party.database.transaction():
            node.home.remember(f"{method} evidence", None)
            party.queue(LeaveBucket(method))
        party.notes.append(f"{method}: left the bucket. Mates may have kept what they read.")


def settled_buckets(board: Board, settings: BucketSettings) -> dict[bytes, int]:
    """By member, in the order of their first posts."""
    posted = np.array([post.bucket for post in board.posts.values()], np.int64)
    return dict(zip(board.posts, moving.settled(posted, settings).tolist(), strict=True))


def mates_of(member: bytes, board: Board, settings: BucketSettings) -> list[bytes]:
    buckets = settled_buckets(board, settings)
    together = [key for key, bucket in buckets.items() if bucket == buckets[member]]
    own = together.index(member)
    circle = next(circle for circle in moving.circles(np.zeros(len(together), int)) if own in circle)
    return [together[place] for place in circle if place != own]


def own_key(node: NodeBase) -> bytes:
    return Signer(node.home.joined.secret).public


def describe_place(node: NodeBase, state: State, method: Method, settings: BucketSettings) -> list[str]:
    board, key = current_board(state, method), own_key(node)
    if board is None and settings.space == "taste" and TasteSpace.of(node.model) is None:
        return ["Awaits a model that knows how tastes differ, which comes from a starter or a round."]
    if board is None:
        return ["Awaits a hash function from the organiser, who must run `likemind sync`."]
    if key not in board.posts:
        if not is_ready(node.home.joined, node.clock()) or not len(node.library.profile().items):
            return ["Awaits your ratings: rate or import some, then run `likemind sync --ready`."]
        if board.function.basis not in (None, checked_basis(node, method)[0]):
            return ["Awaits a hash function for your model: run `likemind sync`, or await the organiser's."]
        return ["Awaits your bucket: run `likemind sync`."]
    buckets, posted = settled_buckets(board, settings), board.posts[key].bucket
    size = sum(bucket == buckets[key] for bucket in buckets.values())
    moved = f" (moved from bucket {posted}, which is too small)" if buckets[key] != posted else ""
    sharing = f"{size} of the {len(buckets)} members who take part"
    lines = [f"In bucket {buckets[key]} of {board.function.buckets}{moved}, which has {sharing}."]
    if size < settings.smallest:
        lines.append(
            f"Awaits a bucket of {settings.smallest}: more members must run `likemind share {method}`."
        )
    return lines + left_out(node, method)


def buckets_disclosed(node: NodeBase, method: Method) -> list[str]:
    return [
        f"Bucket {bucket} of {buckets}, under hash function {number} of community {short(community)}."
        for community, number, bucket, buckets in node.home.recall(f"{method} buckets", Disclosed) or ()
    ]
