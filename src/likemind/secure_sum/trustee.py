"""A trustee's steps in a round: post a key, check the batch, release one noisy share.

Each step stores its outcome and queues its entry in one transaction. Releasing deletes the round's key in
that transaction, so no crash, retry or lying host can draw a second share.
"""

from collections.abc import Callable

import numpy as np

from likemind.device.session import LedgerSession
from likemind.errors import Late, Missing, Untrustworthy
from likemind.protocol import rounds
from likemind.protocol.charter import Terms
from likemind.protocol.crypto import new_secret
from likemind.protocol.state import MAIN_TOPIC, Round
from likemind.protocol.wire import cid_of
from likemind.secure_sum import masking
from likemind.secure_sum.masking import seed_context
from likemind.secure_sum.noise import trustee_noise


def do_trustee_steps(session: LedgerSession, agreed: Terms, randomness: Callable[[int], bytes]) -> None:
    state = session.state
    if state.terms.weakenings(agreed):
        return
    for round in [round for round in state.rounds.values() if session.key in round.awaited_trustees()]:
        if round.topic == MAIN_TOPIC and (
            round.privacy != agreed.privacy or round.min_batch < agreed.min_batch
        ):
            continue
        if round.phase == "keys":
            _post_key(session, round)
        elif (secret := _secret(session, round)) is None:
            session.queue(rounds.AbandonRound(round.id))
            session.notes.append(f"Abandoned round {round.number}: this home does not hold its key.")
        elif round.phase == "closed":
            _check_batch(session, round, secret)
        else:
            _release(session, round, secret, randomness)


def destroy_spent_keys(session: LedgerSession) -> None:
    """A key that outlived its round could still unmask the round's contributions."""
    known = session.state.rounds
    for (round,) in session.database.rows("SELECT round FROM round_keys"):
        if round not in known or not known[round].is_live:
            session.database.run("DELETE FROM round_keys WHERE round = ?", round)
            session.database.erase_deleted()


def destroy_every_key(session: LedgerSession) -> None:
    session.database.run("DELETE FROM round_keys")


def _secret(session: LedgerSession, round: Round) -> bytes | None:
    secret: bytes | None = session.database.value("SELECT secret FROM round_keys WHERE round = ?", round.id)
    return secret


def _post_key(session: LedgerSession, round: Round) -> None:
    with session.database.transaction():
        secret = _secret(session, round) or new_secret()
        session.database.run("REPLACE INTO round_keys VALUES (?, ?)", round.id, secret)
        session.queue(rounds.PostKey(round.id, session.crypto.sealing_key(secret)))
    session.notes.append(f"Posted a trustee's key for round {round.number}.")


def _check_batch(session: LedgerSession, round: Round, secret: bytes) -> None:
    """The fold has already checked the batch's size, and that it holds each member once."""
    assert round.batch
    total = np.zeros(round.layout.length, masking.WORD)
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
        if session.database.run("DELETE FROM round_keys WHERE round = ?", round.id).rowcount:
            session.queue(rounds.ReleaseShare(round.id, round.batch, cid_of(share)), [share])
    session.database.erase_deleted()
    session.notes.append(f"Released a noisy share of round {round.number}.")


def _seed(session: LedgerSession, round: Round, member: bytes, secret: bytes) -> bytes:
    contribution = round.contributions[member]
    sealed = contribution.seeds[round.trustees.index(session.key)]
    return session.crypto.unseal(sealed, secret, seed_context(round, member, contribution.blob))
