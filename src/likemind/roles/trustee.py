"""A trustee's steps in a round: post a key, check the batch, release one noisy share.

Each step stores its outcome and queues its entry in one transaction. Releasing deletes the round's key in
that transaction, so no crash, retry or lying host can draw a second share.
"""

from collections.abc import Callable

import numpy as np

from likemind.blobs.cid import cid_of
from likemind.community import rounds
from likemind.community.charter import Terms
from likemind.community.rounds import MODEL, Round
from likemind.errors import Late, Missing, Untrustworthy
from likemind.privacy import masking
from likemind.privacy.noise import trustee_noise
from likemind.roles.contributor import seed_context
from likemind.roles.party import Party

SCHEMA = "CREATE TABLE IF NOT EXISTS round_keys (round BLOB PRIMARY KEY, secret BLOB)"


def do_trustee_steps(party: Party, agreed: Terms, randomness: Callable[[int], bytes]) -> None:
    state = party.state
    if state.terms.weakenings(agreed):
        return
    for round in [round for round in state.rounds.values() if party.key in round.awaited_trustees()]:
        if round.topic == MODEL and (round.privacy != agreed.privacy or round.min_batch < agreed.min_batch):
            continue
        if round.phase == "keys":
            _post_key(party, round)
        elif (secret := _secret(party, round)) is None:
            party.queue(rounds.AbandonRound(round.id))
            party.notes.append(f"Abandoned round {round.number}: this home does not hold its key.")
        elif round.phase == "closed":
            _check_batch(party, round, secret)
        else:
            _release(party, round, secret, randomness)


def destroy_spent_keys(party: Party) -> None:
    """A key that outlived its round could still unmask the round's contributions."""
    party.database.ensure(SCHEMA)
    known = party.state.rounds
    for (round,) in party.database.rows("SELECT round FROM round_keys"):
        if round not in known or not known[round].is_live:
            party.database.run("DELETE FROM round_keys WHERE round = ?", round)
            party.database.erase_deleted()


def destroy_every_key(party: Party) -> None:
    party.database.ensure(SCHEMA)
    party.database.run("DELETE FROM round_keys")


def _secret(party: Party, round: Round) -> bytes | None:
    secret: bytes | None = party.database.value("SELECT secret FROM round_keys WHERE round = ?", round.id)
    return secret


def _post_key(party: Party, round: Round) -> None:
    with party.database.transaction():
        secret = _secret(party, round) or masking.new_secret()
        party.database.run("REPLACE INTO round_keys VALUES (?, ?)", round.id, secret)
        party.queue(rounds.PostKey(round.id, masking.public_key(secret)))
    party.notes.append(f"Posted a trustee's key for round {round.number}.")


def _check_batch(party: Party, round: Round, secret: bytes) -> None:
    """The fold has already checked the batch's size, and that it holds each member once."""
    assert round.batch
    total = np.zeros(round.layout.length, masking.WORD)
    failed = []
    party.blobs.expect(contribution.blob for contribution in round.contributions.values())
    for member, contribution in round.contributions.items():
        try:
            _seed(party, round, member, secret)
            total += masking.words(party.blobs.get(contribution.blob, total.nbytes), len(total))
        except Late as error:  # to object would waste the budget that the member paid
            party.problems.append(f"Round {round.number} waits for up to a day. {error}")
            return
        except Missing, Untrustworthy:
            failed.append(member)
    blob = total.tobytes()
    if failed:
        party.queue(rounds.Object(round.id, round.batch, tuple(failed[: rounds.OBJECTIONS_IN_AN_ENTRY])))
        party.notes.append(f"Objected to {len(failed)} of the contributions to round {round.number}.")
    elif round.totals and round.total != cid_of(blob):
        party.problems.append(
            f"Trustee {party.state.label(next(iter(round.totals)))} acknowledged a false total for round "
            f"{round.number}; the organiser must replace them with `likemind amend --trustee`."
        )
    else:
        party.queue(rounds.Acknowledge(round.id, round.batch, cid_of(blob)), [blob])
        party.notes.append(f"Checked the {round.size} contributions to round {round.number}.")


def _release(party: Party, round: Round, secret: bytes, randomness: Callable[[int], bytes]) -> None:
    assert round.batch
    seeds = (_seed(party, round, member, secret) for member in round.contributions)
    noise = trustee_noise(round.layout, round.privacy, len(round.trustees), randomness)
    share = masking.noisy_share(seeds, noise)
    with party.database.transaction():
        if party.database.run("DELETE FROM round_keys WHERE round = ?", round.id).rowcount:
            party.queue(rounds.ReleaseShare(round.id, round.batch, cid_of(share)), [share])
    party.database.erase_deleted()
    party.notes.append(f"Released a noisy share of round {round.number}.")


def _seed(party: Party, round: Round, member: bytes, secret: bytes) -> bytes:
    contribution = round.contributions[member]
    sealed = contribution.seeds[round.trustees.index(party.key)]
    return masking.unseal(sealed, secret, seed_context(round, member, contribution.blob))
