import pytest
from msgspec.structs import replace

from likemind import limits
from likemind.adapters import crypto
from likemind.catalogue.item import Item
from likemind.errors import NotReady
from likemind.limits import DAY
from likemind.protocol import cataloguing, fold, membership, rounds
from likemind.protocol.accounting import Privacy
from likemind.protocol.crypto import Signer
from likemind.protocol.entries import sign_entry
from likemind.protocol.layout import Block
from likemind.protocol.wire import cid_of
from tests.protocol.world import BLOB, CHARTER, LAYOUT, ROUND_KEY, SEEDS, World

PROPOSAL = cataloguing.Propose((Item("a"),))


@pytest.fixture
def world():
    return World()


def test_an_invite_admits_only_as_many_as_it_says(world):
    invite = world.invite(uses=2)
    faults = [
        world.attempt(new, world.joining(invite, new))
        for new in (Signer(crypto), Signer(crypto), Signer(crypto))
    ]
    assert faults[:2] == [None, None]
    assert "used up" in faults[2]


def test_an_expired_invite_stays_expired_when_the_clock_is_turned_back(world):
    invite, newcomer = world.invite(), Signer(crypto)
    world.time += 100
    assert "expired" in world.attempt(newcomer, world.joining(invite, newcomer))
    world.time -= 100
    assert "expired" in world.attempt(newcomer, world.joining(invite, newcomer))


def test_a_joining_proof_cannot_be_copied(world):
    assert "not given to this member" in world.attempt(
        Signer(crypto), world.joining(world.invite(2), Signer(crypto))
    )


def test_a_revoked_member_can_neither_post_nor_return_by_the_same_invite(world):
    invite, member, disguise = world.invite(uses=5), Signer(crypto), Signer(crypto)
    world.do(member, world.joining(invite, member))
    world.do(world.organiser, membership.Revoke(member.public))
    assert "not a member" in world.attempt(member, PROPOSAL)
    assert "cancelled" in world.attempt(disguise, world.joining(invite, disguise))
    assert "joined before" in world.attempt(member, world.joining(world.invite(), member))


def test_only_the_organiser_governs(world):
    member = world.join()
    for action in (
        membership.Amend(CHARTER),
        membership.Move("https://elsewhere:1"),
        membership.Invite(bytes(32), 1, 9_999, False),
        membership.FillSeat(1, member.public),
        membership.Revoke(member.public),
        cataloguing.AddItems(BLOB, 0, 1),
        cataloguing.ReviseItems((BLOB,), 1),
        cataloguing.PublishStarter(BLOB),
        world.opening(),
    ):
        assert "Only the organiser" in world.attempt(member, action)


def test_an_entry_counts_once_and_only_here(world):
    member = world.join()
    entry = world.sign(member, PROPOSAL)
    assert world.order(entry) is None
    assert "sent before" in world.order(entry)
    assert "another community" in World().order(entry)
    assert "signature" in world.order(bytes(64) + world.sign(member, PROPOSAL)[64:])
    assert len(world.state.proposals) == 1


def test_an_entry_from_another_history_is_invalid(world):
    member = world.join()
    other = replace(world.state, heads=world.state.heads[:-32] + bytes(32))
    longer = replace(world.state, heads=world.state.heads + bytes(32 * 5))
    for state in (other, longer):
        assert world.order(sign_entry(member, state, 999, PROPOSAL)) == fold.FORKED


def test_a_flood_of_entries_stops_at_the_days_quota(world, monkeypatch):
    monkeypatch.setattr(limits, "ENTRIES_A_DAY", 5)
    member = world.join()
    faults = [world.attempt(member, PROPOSAL) for _ in range(6)]
    assert [fault is None for fault in faults] == [True] * 4 + [False] * 2
    world.time += DAY
    world.do(member, PROPOSAL)


def test_a_flood_of_proposals_stops_until_some_are_settled(world, monkeypatch):
    monkeypatch.setattr(limits, "OPEN_PROPOSALS", 1)
    member = world.join()
    world.do(member, PROPOSAL)
    assert "proposals waiting" in world.attempt(member, PROPOSAL)
    world.do(world.organiser, cataloguing.SettleProposals((1,)))
    world.do(member, PROPOSAL)


def test_only_a_replaced_trustee_weakens_the_terms(world):
    agreed = world.state.terms
    world.join(trustee=True)
    assert world.state.terms.weakenings(agreed) == []
    world.do(world.organiser, membership.FillSeat(1, world.join().public))
    assert world.state.terms.weakenings(agreed) == ["a trustee was replaced"]


def test_one_member_cannot_hold_two_seats(world):
    assert "holds a seat" in world.attempt(world.organiser, membership.FillSeat(1, world.organiser.public))


def test_a_round_needs_every_seat_and_a_safe_layout_on_the_charters_terms(world):
    assert "every trustee seat" in world.attempt(world.organiser, world.opening())
    world.join(trustee=True), world.join(trustee=True)
    repeating = replace(LAYOUT, blocks=(Block("pairs", 1.0, (1, 1)),))
    for opening, fault in (
        (world.opening(repeating), "repeats an item"),
        (world.opening(replace(LAYOUT, scale=1)), "noise is not sound"),
        (replace(world.opening(), privacy=Privacy(40.0)), "not the charter's"),
    ):
        assert fault in world.attempt(world.organiser, opening)


def test_a_batch_has_its_minimum_and_each_member_once(world):
    round = world.open_round()
    member = world.contribute(round)
    began = world.time
    world.time += 50
    world.do(member, rounds.Contribute(round.id, cid_of(b"other"), SEEDS))
    assert (world.state.live_blobs(), round.last_contribution) == ({cid_of(b"other")}, began)
    assert "1 of the 2" in world.attempt(world.organiser, rounds.CloseRound(round.id))


def test_shares_wait_for_every_acknowledgement_of_one_batch_and_total(world):
    round = world.open_round()
    first, *_ = [world.contribute(round) for _ in range(3)]
    a, b, c = world.trustees
    world.do(world.organiser, rounds.CloseRound(round.id))
    old_batch = round.batch
    world.do(a, rounds.Acknowledge(round.id, old_batch, BLOB))
    assert world.attempt(a, rounds.ReleaseShare(round.id, old_batch, BLOB))
    assert "totals differ" in world.attempt(b, rounds.Acknowledge(round.id, old_batch, cid_of(b"other")))

    world.do(b, rounds.Object(round.id, old_batch, (first.public,)))
    assert "already" in world.attempt(first, rounds.Contribute(round.id, BLOB, SEEDS))
    world.do(world.organiser, rounds.CloseRound(round.id))
    assert (round.size, round.totals) == (2, {})
    assert "not the batch" in world.attempt(c, rounds.Acknowledge(round.id, old_batch, BLOB))

    for trustee in world.trustees:
        world.do(trustee, rounds.Acknowledge(round.id, round.batch, BLOB))
    world.do(a, rounds.ReleaseShare(round.id, round.batch, BLOB))
    assert world.attempt(a, rounds.ReleaseShare(round.id, round.batch, BLOB))
    assert round.phase == "acknowledged"


@pytest.mark.parametrize("change", ["terms", "trustee leaves"])
def test_new_terms_or_a_lost_trustee_abandon_the_round(world, change):
    round = world.open_round()
    world.contribute(round)
    if change == "terms":
        world.do(world.organiser, membership.Amend(replace(CHARTER, privacy=Privacy(8.0))))
    else:
        world.do(world.trustees[1], membership.Leave())
    assert round.phase == "abandoned"
    assert world.state.live_blobs() == set()


def test_an_acknowledged_round_ends_only_if_a_share_cannot_come(world):
    round = world.acknowledged_round()
    _, b, c = world.trustees
    assert "being released" in world.attempt(world.organiser, rounds.AbandonRound(round.id))
    world.do(world.organiser, membership.Amend(replace(CHARTER, min_batch=3)))
    world.do(b, rounds.ReleaseShare(round.id, round.batch, BLOB))
    assert world.attempt(b, rounds.DestroyKey(round.id, "unused"))
    world.do(b, membership.Leave())
    assert round.phase == "acknowledged"
    world.do(c, membership.Leave())
    assert (round.phase, round.fates) == ("abandoned", {b.public: "used"})


@pytest.mark.parametrize("third", ["unused", "lost", "replaced"])
def test_two_trustees_cannot_void_a_round_behind_the_back_of_a_third(world, third):
    round = world.open_round()
    a, b, c = world.trustees
    assert world.attempt(world.contribute(round), rounds.DestroyKey(round.id, "unused"))
    world.do(a, rounds.DestroyKey(round.id, "unused"))
    assert world.attempt(a, rounds.DestroyKey(round.id, "unused"))
    world.do(b, rounds.DestroyKey(round.id, "unused"))
    assert (round.phase, round.is_void) == ("abandoned", False)
    if third == "replaced":
        world.do(world.organiser, membership.FillSeat(2, world.join().public))
    else:
        world.do(c, rounds.DestroyKey(round.id, third))
    assert round.is_void


def test_one_trustees_word_never_voids_a_round(world):
    round = world.open_round()
    a, b, c = world.trustees
    world.do(world.organiser, membership.Revoke(b.public))
    world.do(a, rounds.DestroyKey(round.id, "unused"))
    world.do(c, rounds.DestroyKey(round.id, "lost"))
    assert world.attempt(c, rounds.DestroyKey(round.id, "unused"))
    assert not round.is_void
    world.do(b, rounds.DestroyKey(round.id, "unused"))
    assert round.is_void


def test_a_trustee_accounts_for_one_key_before_posting_the_next(world):
    first = world.open_round()
    world.do(world.organiser, rounds.AbandonRound(first.id))
    world.do(world.organiser, world.opening())
    posting = rounds.PostKey(world.state.live_round(rounds.MAIN_TOPIC).id, ROUND_KEY)
    assert "earlier key" in world.attempt(world.organiser, posting)
    world.do(world.organiser, rounds.DestroyKey(first.id, "unused"))
    world.do(world.organiser, posting)


def test_a_ledger_keeps_the_first_formats_rules_until_it_is_upgraded():
    world = World(format=1)
    round = world.open_round()
    member, again = world.contribute(round), rounds.Contribute(round.id, cid_of(b"other"), SEEDS)
    assert "already" in world.attempt(member, again)
    assert "no such entry" in world.attempt(world.organiser, rounds.DestroyKey(round.id, "lost"))
    assert world.attempt(world.organiser, membership.Amend(CHARTER))
    world.do(world.organiser, membership.Upgrade(2))
    world.do(member, again)
    assert "already" in world.attempt(world.organiser, membership.Upgrade(1))

    old = World(format=1)
    round = old.acknowledged_round()
    old.do(old.organiser, rounds.AbandonRound(round.id))
    old.time += DAY
    old.invite()
    old.time -= DAY
    old.invite()
    assert (round.phase, old.state.time) == ("abandoned", old.time + DAY)


def test_a_later_format_stops_the_fold(world):
    assert "Only the organiser" in world.attempt(world.join(), membership.Upgrade(99))
    with pytest.raises(NotReady, match="format 99; upgrade"):
        world.attempt(world.organiser, membership.Upgrade(99))


def test_a_charter_never_turns_the_noise_off(world):
    noiseless = replace(CHARTER, privacy=Privacy(float("inf")))
    assert "Epsilon cannot be" in world.attempt(world.organiser, membership.Amend(noiseless))


def test_a_round_key_must_be_one_that_members_can_seal_to(world):
    world.join(trustee=True), world.join(trustee=True)
    world.do(world.organiser, world.opening())
    round = world.state.live_round(rounds.MAIN_TOPIC)
    assert "sealed" in world.attempt(world.organiser, rounds.PostKey(round.id, bytes(32)))
