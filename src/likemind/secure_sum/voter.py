"""A voter's steps in a poll. They follow the ballot that was stored, and never read a rating."""

import hmac

import numpy as np
from msgspec import Struct

from likemind.device.home import Home
from likemind.device.session import LedgerSession
from likemind.protocol.crypto import WORD, Crypto, add_streams, labelled
from likemind.protocol.entries import Action
from likemind.protocol.polls import (
    FEWEST_VOTERS,
    PATIENCE,
    CastBallot,
    ClosePoll,
    JoinPoll,
    OpenGates,
    Poll,
    Polls,
)
from likemind.protocol.wire import encode, short


class Vote(Struct):
    """A ballot that `is_cast` never changes, since the same masks would show the difference."""

    secret: bytes
    cells: list[tuple[int, int, int]]
    is_cast: bool = False


def stored_votes(home: Home) -> dict[bytes, Vote]:
    """By poll, until it is over."""
    return home.recall("votes", dict[bytes, Vote]) or {}


def store_votes(home: Home, votes: dict[bytes, Vote]) -> None:
    home.remember("votes", votes or None)


def do_voter_steps(home: Home, session: LedgerSession) -> None:
    polls = session.state.part(Polls).by_id
    for id, vote in stored_votes(home).items():
        poll, key = polls.get(id), session.crypto.sealing_key(vote.secret)
        if (
            poll
            and not poll.has_lapsed(session.now)
            and (poll.phase == "open" or poll.keys.get(session.key) == key)
        ):
            if action := _due(session, poll, vote, key):
                with home.database.transaction():
                    vote.is_cast |= isinstance(action, CastBallot)
                    store_votes(home, stored_votes(home) | {id: vote})
                    session.queue(action)
            continue
        store_votes(home, {other: kept for other, kept in stored_votes(home).items() if other != id})
        home.database.erase_deleted()
        is_counted = poll and poll.phase == "done" and session.key in poll.keys
        session.notes.append(
            f"Poll {short(id)} {'has its totals' if is_counted else 'did not count your ballot'}."
        )


def _due(session: LedgerSession, poll: Poll, vote: Vote, key: bytes) -> Action | None:
    crypto, voter = session.crypto, session.key
    if poll.phase == "open":
        return None if poll.keys.get(voter) == key else JoinPoll(poll.id, key)
    if voter not in poll.acted:
        if poll.phase == "counting":
            return OpenGates(poll.id, tuple(_seeds(crypto, poll, voter, vote, "gate").values()))
        return CastBallot(poll.id, poll.attempt, _masked(crypto, poll, voter, vote))
    is_overdue = poll.phase == "casting" and session.now >= poll.closed + PATIENCE
    return ClosePoll(poll.id, poll.attempt + 1) if is_overdue and len(poll.acted) >= FEWEST_VOTERS else None


def _masked(crypto: Crypto, poll: Poll, voter: bytes, vote: Vote) -> bytes:
    """Of each pair, the lower key adds their mask and gate, and the other subtracts the mask."""
    cells = np.array(vote.cells, WORD)
    cells[poll.held_back] = 0
    masks, gates = (_seeds(crypto, poll, voter, vote, purpose) for purpose in ("mask", "gate"))
    added = [seeds[other] for seeds in (masks, gates) for other in seeds if voter < other]
    subtracted = [masks[other] for other in masks if other < voter]
    return add_streams(crypto, -add_streams(crypto, -cells.ravel(), subtracted), added).tobytes()


def _seeds(crypto: Crypto, poll: Poll, voter: bytes, vote: Vote, purpose: str) -> dict[bytes, bytes]:
    """By other voter. Two agree on a seed only if they see the same count."""
    count = encode([poll.id, poll.attempt, poll.keys, poll.held_back])
    return {
        other: hmac.digest(
            crypto.shared_secret(vote.secret, poll.keys[other]),
            labelled(f"poll {purpose}", b"".join(sorted((voter, other))) + count),
            "sha256",
        )
        for other in poll.others(voter)
    }
