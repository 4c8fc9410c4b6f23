from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from likemind.database import Database
from likemind.limits import DAY
from likemind.methods.neighbours.aliases import LIFETIME, LONGEST_LIFE
from likemind.methods.neighbours.overlay.keys import Identity, community_digest, member_id
from likemind.methods.neighbours.overlay.limits import MAX_MESSAGE_BYTES
from likemind.methods.neighbours.overlay.statements import (
    ENTRIES_IN_LISTING,
    ENTRY,
    Listing,
    Proof,
    Receipt,
    challenge,
    sign,
)
from likemind.methods.neighbours.overlay.wire import Done, Index, encode
from likemind.overlay import received_proofs, verify_proof
from tests.overlay.cheats import deny
from tests.overlay.network import COMMUNITY, EPOCH, Network
from tests.overlay.test_records import ALIAS, signed_record, store

STORER, STRANGER = Identity(b"storer"), Identity(b"stranger")
DIGEST = community_digest(COMMUNITY)
SLOT, SALT, BUCKET = b"mmmmmmmm", bytes(16), b"b" * 16
EXPIRES = EPOCH + DAY


def proof(signer=STORER, **changes):
    storer = member_id(DIGEST, STORER.key)
    receipt = sign(STORER, DIGEST, Receipt(storer, 2**62, BUCKET, SLOT, EXPIRES))
    denial = Listing(storer, 2**62, BUCKET, challenge(SALT, receipt), EPOCH, b"", b"", False)
    return encode(Proof(receipt, sign(signer, DIGEST, replace(denial, **changes)), SALT))


def verdict(data):
    return verify_proof(data, COMMUNITY, [STRANGER.key, STORER.key, b"not a key"])


def key_of(peer):
    return peer.context.identity.key


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"entries": ENTRY.pack(SLOT, EXPIRES - 1)},
        {"after": b"aaaaaaaa", "entries": ENTRY.pack(b"zzzzzzzz", EXPIRES), "more": True},
    ],
    ids=["empty", "an older version", "a page that spans the slot"],
)
def test_a_receipt_and_a_later_denial_convict(changes):
    assert verdict(proof(**changes)) == STORER.key


@pytest.mark.parametrize(
    "changes",
    [
        {"entries": ENTRY.pack(SLOT, EXPIRES)},
        {"entries": ENTRY.pack(SLOT, EXPIRES + 1)},
        {"time": EXPIRES},
        {"challenge": bytes(16)},
        {"run": 1},
        {"bucket": b"c" * 16},
        {"after": SLOT},
        {"entries": ENTRY.pack(b"aaaaaaaa", EXPIRES), "more": True},
        {"signer": STRANGER},
    ],
    ids=[
        "held",
        "replaced",
        "expired",
        "earlier",
        "restarted",
        "bucket",
        "later page",
        "earlier page",
        "forged",
    ],
)
def test_what_an_honest_storer_could_have_signed_convicts_nobody(changes):
    assert verdict(proof(**changes)) is None


def test_a_proof_holds_only_in_its_community_and_against_a_member():
    assert verify_proof(proof(), b"another club", [STORER.key]) is None
    assert verify_proof(proof(), COMMUNITY, [STRANGER.key]) is None


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.integers(0, len(proof()) - 1), st.integers(1, 255))
def test_no_altered_proof_convicts(position, flip):
    data = bytearray(proof())
    data[position] ^= flip
    assert verdict(bytes(data)) is None
    assert verdict(proof()[:position]) is None


def test_the_largest_proof_fits_one_message():
    full = ENTRY.pack(b"zzzzzzzz", EXPIRES) * ENTRIES_IN_LISTING
    assert len(proof(after=b"aaaaaaaa", entries=full)) <= MAX_MESSAGE_BYTES


def test_a_check_catches_the_liars_and_its_proofs_reach_the_host(network):
    liars = network.closest(b"bucket")[:2]
    for liar in liars:
        deny(liar)

    checker = network.visitor()
    for _ in range(6):
        proofs = network.run(checker.check([b"bucket"]))

    at_host = received_proofs(network.host.context.database)
    assert sorted(at_host.values()) == sorted(proofs)
    assert at_host.keys() <= set(map(key_of, liars)) and at_host
    assert all(verify_proof(data, COMMUNITY, network.members) == key for key, data in at_host.items())
    assert network.read(checker, b"bucket") == []


def test_a_planted_record_lasts_as_long_as_a_members_tips(network):
    network.run(network.visitor().check([b"bucket"]))

    [(_, expires, _)] = network.holders(b"bucket")[0].storer.holdings(network.bucket_id(b"bucket"))
    assert LIFETIME - 60 <= expires - network.host.context.now() <= LONGEST_LIFE + 60


def test_relays_check_each_other_unasked():
    with closing(Network(relays=8, check_seconds=20, proof_hold=10)) as network:
        network.publish(network.visitor(), b"bucket")
        liar = network.closest(b"bucket")[0]
        deny(liar)
        network.wait(100)

        assert list(received_proofs(network.host.context.database)) == [key_of(liar)]


def test_checks_do_not_fill_a_bucket():
    with closing(Network(relays=8, check_seconds=20)) as network:
        network.publish(network.visitor(), b"bucket")
        network.wait(200)

        storers = network.closest(b"bucket")
        assert 1 < len(storers[0].storer.holdings(network.bucket_id(b"bucket"))) <= 1 + len(storers)


def test_the_host_keeps_no_false_proof(network):
    origin = network.visitor()
    assert not network.run(origin.post.send(network.host.context.me, proof(), 0, is_proof=True))
    assert received_proofs(network.host.context.database) == {}


def test_storers_that_lost_their_disks_between_runs_are_not_accused(network):
    origin = network.visitor()
    network.publish(origin, b"bucket")
    holders = network.holders(b"bucket")
    network.vanish(*holders)
    network.wait(1)
    for peer in holders:
        network.start(secret=network.secrets[peer], database=Database(None))
    network.wait(60)

    assert network.read(origin, b"bucket") == []
    assert origin.accusations.proofs() == []


def test_a_dishonest_checker_cannot_frame_a_storer_by_replacing_a_record_or_waiting_for_its_clock(network):
    framer, victim = network.relays[:2]
    receipt = store(network, framer, victim, signed_record(network, secret=ALIAS)).content

    def accusation():
        ask = Index(network.bucket_id(b"bucket"), b"", challenge(SALT, receipt))
        listing = network.run(framer.links.call(victim.context.me, ask, Done)).content
        return verify_proof(encode(Proof(receipt, listing, SALT)), COMMUNITY, network.members)

    store(network, framer, victim, signed_record(network, lasts=2 * DAY, secret=ALIAS))
    assert accusation() is None
    network.offsets[network.secrets[victim]] = 3 * DAY
    victim.storer.prune()
    network.offsets.clear()
    assert victim.storer.count() == 0
    assert accusation() is None
