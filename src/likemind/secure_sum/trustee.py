"""A trustee's steps in a round: post a key, check the batch, release one noisy share.

Each step stores its outcome and queues its entry in one transaction. A key is destroyed in the transaction
that decides its fate, so no crash, retry or lying host can draw a second share, or draw both a share and
the word that the key went unused.
"""

from collections.abc import Callable

import numpy as np

from likemind.device.session import LedgerSession
from likemind.errors import Late, Missing, Untrustworthy
from likemind.protocol import rounds
from likemind.protocol.charter import Terms
from likemind.protocol.crypto import WORD, new_secret
from likemind.protocol.state import MAIN_TOPIC, KeyFate, Round
from likemind.protocol.wire import cid_of
from likemind.secure_sum import masking
from likemind.secure_sum.masking import seed_context
from likemind.secure_sum.noise import trustee_noise

DUTY = "trustee"
"""Marks the queued entries that other members' budgets depend on, which even a leaver sends."""


def do_trustee_steps(session: LedgerSession, agreed: Terms, randomness: Callable[[int], bytes]) -> None:
    """Posting a key accepts the round's terms. The later steps follow, whatever the charter becomes."""
    state = session.state
    for round in [round for round in state.rounds.values() if session.key in round.awaited_trustees()]:
        if round.phase == "keys":
            is_as_agreed = round.privacy == agreed.privacy and round.min_batch >= agreed.min_batch
            if not state.terms.weakenings(agreed) and (is_as_agreed or round.topic != MAIN_TOPIC):
                _post_key(session, round)
        elif secret := _secret(session, round):
            if round.phase == "closed":
                _check_batch(session, round, secret)
            else:
                _release(session, round, secret, randomness)


def account_for_keys(session: LedgerSession) -> None:
    """Destroy the keys of rounds that have ended, and say so. End at once any round whose key is gone."""
    state, database = session.state, session.database
    for id, is_held in database.rows("SELECT round, secret IS NOT NULL FROM round_keys"):
        round = state.rounds.get(id)
        if round is None or not (round.is_live or round.owes_fate(session.key)):
            database.run("DELETE FROM round_keys WHERE round = ?", id)
            database.erase_deleted()
        elif is_held and not round.is_live:
            _destroy(session, round, "unused")
            database.erase_deleted()
    for round in [] if state.is_first_format else state.rounds.values():
        if round.owes_fate(session.key) or (round.needs_key_of(session.key) and not _secret(session, round)):
            # A restored home cannot know what its original did with the key.
            fate: KeyFate = database.value("SELECT fate FROM round_keys WHERE round = ?", round.id) or "lost"
            session.queue(rounds.DestroyKey(round.id, fate), method=DUTY)
            if round.is_live:
                session.notes.append(f"Ended round {round.number}: this home does not hold its key.")
            elif fate == "unused":
                session.notes.append(f"Signed that the key of round {round.number} was destroyed unused.")


def step_down(session: LedgerSession, randomness: Callable[[int], bytes]) -> None:
    """Before leaving: give the shares that are due, and destroy the other keys unused."""
    for round in session.state.rounds.values():
        if round.needs_key_of(session.key) and (secret := _secret(session, round)):
            if round.phase == "acknowledged":
                _release(session, round, secret, randomness)
            else:
                _destroy(session, round, "unused")
    # A share is read back first, or its key would pass for one that the round still needs.
    session.deliver()
    account_for_keys(session)
    session.deliver()


def destroy_every_key(session: LedgerSession) -> None:
    session.database.run("DELETE FROM round_keys")


def _secret(session: LedgerSession, round: Round) -> bytes | None:
    secret: bytes | None = session.database.value("SELECT secret FROM round_keys WHERE round = ?", round.id)
    return secret


def _destroy(session: LedgerSession, round: Round, fate: KeyFate) -> bool:
    """Whether the key was still there. Its fate is decided once."""
    query = (
        "UPDATE round_keys SET secret = NULL, fate = coalesce(fate, ?) WHERE round = ? AND secret IS NOT NULL"
    )
    return bool(session.database.run(query, fate, round.id).rowcount)


def _post_key(session: LedgerSession, round: Round) -> None:
    with session.database.transaction():
        secret = _secret(session, round) or new_secret()
        session.database.run("INSERT OR IGNORE INTO round_keys VALUES (?, ?, NULL)", round.id, secret)
        session.queue(rounds.PostKey(round.id, session.crypto.sealing_key(secret)))
    session.notes.append(f"Posted a trustee's key for round {round.number}.")


def _check_batch(session: LedgerSession, round: Round, secret: bytes) -> None:
    """The fold has already checked the batch's size, and that it holds each member once."""
    assert round.batch
    total = np.zeros(round.layout.length, WORD)
    failed = []
    session.blobs.expect(contribution.blob for contribution in round.contributions.values())
    for member, contribution in round.contributions.items():
        try:
            _seed(session, round, member, secret)
            total += masking.words(session.blobs.get(contribution.blob, total.nbytes), len(total))
        except Late as error:  # to object would waste the budget that the member paid
            session.problems.append(f"Round {round.number} waits for up to a day. {error}")
            return
        except Missing, Untrustworthy:
            failed.append(member)
    blob = total.tobytes()
    if failed:
        session.queue(rounds.Object(round.id, round.batch, tuple(failed[: rounds.OBJECTIONS_IN_AN_ENTRY])))
        session.notes.append(f"Objected to {len(failed)} of the contributions to round {round.number}.")
    elif round.totals and round.total != cid_of(blob):
        session.problems.append(
            f"Trustee {session.state.label(next(iter(round.totals)))} acknowledged a false total for round "
            f"{round.number}; the organiser must replace them."
        )
    else:
        session.queue(rounds.Acknowledge(round.id, round.batch, cid_of(blob)), [blob])
        session.notes.append(f"Checked the {round.size} contributions to round {round.number}.")


def _release(session: LedgerSession, round: Round, secret: bytes, randomness: Callable[[int], bytes]) -> None:
    assert round.batch
    seeds = (_seed(session, round, member, secret) for member in round.contributions)
    noise = trustee_noise(round.layout, round.privacy, len(round.trustees), randomness)
    share = masking.noisy_share(session.crypto, seeds, noise)
    with session.database.transaction():
        if _destroy(session, round, "used"):
            session.queue(rounds.ReleaseShare(round.id, round.batch, cid_of(share)), [share], DUTY)
    session.database.erase_deleted()
    session.notes.append(f"Released a noisy share of round {round.number}.")


def _seed(session: LedgerSession, round: Round, member: bytes, secret: bytes) -> bytes:
    contribution = round.contributions[member]
    sealed = contribution.seeds[round.trustees.index(session.key)]
    return session.crypto.unseal(sealed, secret, seed_context(round, member, contribution.blob))
