"""A poll by secret ballot: its voters, their masked ballots, and the totals.

Each pair of voters shares two streams. One is a mask, which cancels in the sum. The other is a gate, which
keeps the sum shut until either of the two opens it, and they do so only once every ballot is in. So a count
that lacked a ballot can start again, and one that had them all does not need its last voter.
"""

from collections.abc import Collection
from functools import cache
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct, field
from numpy.typing import NDArray

from likemind import limits
from likemind.catalogue.titles import words
from likemind.protocol.crypto import WORD, add_streams
from likemind.protocol.entries import Act, Action, Extension, require
from likemind.protocol.state import Part, State
from likemind.protocol.wire import Count, Digest, Key

FEWEST_VOTERS = 3
CELLS_FOR_A_TITLE = 3
"""Tenths of a star, whether the voter has seen it, and whether they would hate it."""
PATIENCE = 120
"""Seconds after which any voter may start the count again without those who have cast nothing."""
LIFETIME = 7 * limits.DAY
_PRIME = 2**31 - 1

Title = Count | Annotated[str, Meta(min_length=1, max_length=limits.MAX_TITLE_LENGTH)]
"""A position in the catalogue, or the name of something that it lacks."""


class Poll(Struct):
    """`keys` are the voters' own for this poll. `total` is in the clear once the poll is done.

    `acted` are the voters who have cast their ballot or, while counting, opened their gates.
    `held_back` are the titles on which every ballot is blank.
    """

    id: bytes
    opener: bytes
    opened: int
    titles: tuple[int | str, ...]
    phase: Literal["open", "casting", "counting", "done"] = "open"
    keys: dict[bytes, bytes] = {}
    attempt: int = 0
    closed: int = 0
    acted: list[bytes] = []
    dropped: list[bytes] = []
    held_back: list[int] = []
    total: bytes = b""

    @property
    def has_every_ballot(self) -> bool:
        """From then on someone may know the totals, whatever the ledger shows."""
        return self.phase in ("counting", "done")

    def has_lapsed(self, now: float) -> bool:
        return not self.has_every_ballot and now > self.opened + LIFETIME

    def others(self, voter: bytes) -> list[bytes]:
        return sorted(self.keys.keys() - {voter})


class Polls(Part):
    by_id: dict[bytes, Poll] = field(default_factory=dict)

    def forget(self, member: bytes) -> None:
        for poll in self.by_id.values():
            if poll.phase == "open":
                poll.keys.pop(member, None)

    def counted(self) -> set[bytes]:
        return {poll.id for poll in self.by_id.values() if poll.has_every_ballot}

    def held_back(self, poll: Poll) -> list[int]:
        """The titles whose totals, beside those of other polls, would give away someone's ballot."""
        groups: dict[int | str, set[frozenset[bytes]]] = {subject(title): set() for title in poll.titles}
        for other in self.by_id.values():
            if other is not poll and other.phase != "open":
                for at, title in enumerate(other.titles):
                    if at not in other.held_back and subject(title) in groups:
                        groups[subject(title)].add(frozenset(other.keys))
        exposes = cache(single_out)
        return [
            at
            for at, title in enumerate(poll.titles)
            if exposes(frozenset({*groups[subject(title)], frozenset(poll.keys)}))
        ]


def subject(title: int | str) -> int | str:
    return title if isinstance(title, int) else " ".join(words(title))


def single_out(groups: Collection[frozenset[bytes]]) -> bool:
    """Whether sums over these groups combine into one over two people or fewer, who each know their own.

    In reduced row echelon form, that is a row with at most one free entry, or two whose free parts are
    proportional. The arithmetic is modulo a prime, so that every node agrees.
    """
    people = sorted(frozenset().union(*groups))
    rows = np.array([[person in group for person in people] for group in groups], np.int64)
    pivots: list[int] = []
    for column in range(len(people)):
        rank = len(pivots)
        if (below := np.flatnonzero(rows[rank:, column])).size:
            found = rank + int(below[0])
            rows[[rank, found]] = rows[[found, rank]]
            pivot = _led_by_one(rows[rank])
            rows = (rows - np.outer(rows[:, column], pivot)) % _PRIME
            rows[rank] = pivot
            pivots.append(column)
    free = np.delete(rows[: len(pivots)], pivots, axis=1)
    if (np.count_nonzero(free, axis=1) < 2).any():
        return True
    return len({_led_by_one(row).tobytes() for row in free}) < len(free)


def _led_by_one(row: NDArray[np.int64]) -> NDArray[np.int64]:
    return row * pow(int(row[np.flatnonzero(row)[0]]), -1, _PRIME) % _PRIME


class OpenPoll(Action, frozen=True):
    since_format = 2
    titles: Annotated[tuple[Title, ...], Meta(min_length=1, max_length=limits.POLL_TITLES)]

    def apply(self, state: State, act: Act) -> None:
        polls = state.part(Polls).by_id
        require(len(set(map(subject, self.titles))) == len(self.titles), "The poll has a title twice.")
        require("" not in map(subject, self.titles), "The poll has a blank title.")
        require(
            all(isinstance(title, str) or title < state.catalogue_size for title in self.titles),
            "The poll has a title beyond the end of the catalogue.",
        )
        today = sum(p.opener == act.author and p.opened > act.time - limits.DAY for p in polls.values())
        require(today < limits.POLLS_A_DAY, f"A member may open {limits.POLLS_A_DAY} polls a day; wait.")
        for poll in [poll for poll in polls.values() if poll.has_lapsed(act.time)]:
            del polls[poll.id]
        polls[act.entry] = Poll(act.entry, act.author, act.time, self.titles)


class _OnPoll(Action, frozen=True):
    since_format = 2
    poll: Digest

    def find(self, state: State, act: Act) -> Poll:
        polls = state.part(Polls).by_id
        require(
            self.poll in polls and not polls[self.poll].has_lapsed(act.time),
            "The poll was cancelled, or is over a week old; open another.",
        )
        return polls[self.poll]


class JoinPoll(_OnPoll, frozen=True):
    key: Key

    def apply(self, state: State, act: Act) -> None:
        poll = self.find(state, act)
        require(poll.phase == "open", "The poll closed before this vote arrived.")
        require(len(poll.others(act.author)) < limits.POLL_VOTERS, "The poll has all the voters that it can.")
        require(act.crypto.can_seal_to(self.key), "The voter's key is unusable.")
        poll.keys[act.author] = self.key


class ClosePoll(_OnPoll, frozen=True):
    """Starts the count, or starts it again without those who have cast nothing."""

    attempt: Count

    def apply(self, state: State, act: Act) -> None:
        poll = self.find(state, act)
        require(self.attempt == poll.attempt + 1 and not poll.has_every_ballot, "The poll is closed already.")
        has_waited = act.author in poll.acted and act.time >= poll.closed + PATIENCE
        require(has_waited or _runs(poll, state, act), "Only its opener or the organiser can close a poll.")
        voters = list(poll.keys) if poll.phase == "open" else poll.acted
        require(
            len(voters) >= FEWEST_VOTERS,
            f"A ballot is secret only among {FEWEST_VOTERS} or more, and the poll has {len(voters)}; "
            "wait for others.",
        )
        poll.dropped += [voter for voter in poll.keys if voter not in voters]
        poll.keys = {voter: poll.keys[voter] for voter in sorted(voters)}
        poll.phase, poll.attempt, poll.closed, poll.acted = "casting", self.attempt, act.time, []
        poll.held_back = state.part(Polls).held_back(poll)
        poll.total = bytes(len(poll.titles) * CELLS_FOR_A_TITLE * WORD.itemsize)


class CancelPoll(_OnPoll, frozen=True):
    def apply(self, state: State, act: Act) -> None:
        poll = self.find(state, act)
        require(_runs(poll, state, act), "Only its opener or the organiser can cancel a poll.")
        require(not poll.has_every_ballot, "Every ballot is in, so the poll can no longer be cancelled.")
        del state.part(Polls).by_id[poll.id]


class CastBallot(_OnPoll, frozen=True):
    attempt: Count
    masked: bytes

    def apply(self, state: State, act: Act) -> None:
        poll = self.find(state, act)
        require(
            (poll.phase, poll.attempt) == ("casting", self.attempt) and act.author in poll.keys,
            "The poll's count went on without this ballot.",
        )
        require(act.author not in poll.acted, "This member has cast a ballot already.")
        require(len(self.masked) == len(poll.total), "The ballot does not have the poll's length.")
        poll.total = (np.frombuffer(poll.total, WORD) + np.frombuffer(self.masked, WORD)).tobytes()
        poll.acted.append(act.author)
        if len(poll.acted) == len(poll.keys):
            poll.phase, poll.acted = "counting", []


class OpenGates(_OnPoll, frozen=True):
    """The seed of the gate shared with each other voter, in order of their keys."""

    seeds: Annotated[tuple[Digest, ...], Meta(max_length=limits.POLL_VOTERS)]

    def apply(self, state: State, act: Act) -> None:
        poll = self.find(state, act)
        require(poll.has_every_ballot and act.author in poll.keys, "This member's ballot is not in a count.")
        others = poll.others(act.author)
        require(len(self.seeds) == len(others), "There must be one gate for each other voter.")
        if poll.phase == "done" or act.author in poll.acted:
            return
        shut = [seed for other, seed in zip(others, self.seeds, strict=True) if other not in poll.acted]
        poll.total = (-add_streams(act.crypto, -np.frombuffer(poll.total, WORD), shut)).tobytes()
        poll.acted.append(act.author)
        if len(poll.acted) == len(others):
            poll.phase, poll.keys, poll.acted = "done", dict.fromkeys(poll.keys, b""), []


def _runs(poll: Poll, state: State, act: Act) -> bool:
    return act.author in (poll.opener, state.organiser)


EXTENSION = Extension(Polls, (OpenPoll, JoinPoll, ClosePoll, CancelPoll, CastBallot, OpenGates))
