"""What a node remembers and refuses. None of it needs relays."""

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from likemind.errors import BadInput, Refused
from likemind.methods.model.model import stored_model
from likemind.methods.neighbours.background import answer
from likemind.methods.neighbours.duties import usable_functions
from likemind.methods.neighbours.entries import EnterOverlay, HashTables, PublishFunctions
from likemind.methods.neighbours.proposals import post_arrivals
from likemind.methods.neighbours.records import (
    Card,
    Estimate,
    Request,
    decode,
    encode,
    pack_items,
    unpack_items,
)
from likemind.methods.neighbours.sharing import Sharing
from likemind.methods.spaces import TasteSpace
from likemind.protocol.wire import cid_of
from likemind.secure_sum.spending import mark_restored
from tests.neighbours.village import AT_ONCE, RECENT, TASTES, loving

OURS = TASTES[0]


@pytest.fixture
def village(village_with):
    return village_with(relays=0, lifetime_likes=11, answers=1)


def planned(node):
    """Plans the node's records, and treats them as sent."""
    sharing = Sharing(node.device, node.device.consent("neighbours"))
    with node.device.session() as session:
        session.follow()
        sharing.plan(usable_functions(session, sharing.settings))
    sharing.disclosures.mark_sent(tip for alias in sharing.aliases.all() for tip in alias.tips)
    return sharing


def tips_of(node):
    return {alias.table: alias.tips for alias in planned(node).aliases.all() if alias.current}


def told(node):
    return node.device.home.database.value("SELECT count(*) FROM neighbours_told")


def test_tips_are_remembered_and_capped_across_refreshes_and_unsharing(village):
    [member] = village.join(loving(*OURS[:18]))
    first = tips_of(member)
    assert len({tip for tips in first.values() for tip in tips}) == 8

    member.unshare("neighbours")
    member.sync()
    member.share("neighbours", AT_ONCE)
    assert tips_of(member) == first

    village.host.refresh_hash_functions()
    second = tips_of(member)
    assert [second[table] == first[table] for table in range(4)] == [False, True, True, True]
    for _ in range(4):
        village.host.refresh_hash_functions()
        assert tips_of(member) == second
    assert told(member) == 10


def test_no_two_aliases_name_the_same_like_and_answers_count_towards_the_lifetime(village):
    [member] = village.join(loving(*OURS[:18]), live=True)
    sharing = planned(member)
    voices = [sharing.voice(alias.table, alias.function) for alias in sharing.aliases.all()]
    about_everything = encode(Estimate(pack_items([*range(46), 2**20])))
    named = [unpack_items(answer(sharing, voice, about_everything)) for voice in voices]

    assert [len(items) for items in named] == [3, 3, 3, 2]
    assert len({item for items in named for item in items}) == told(member) == 11
    assert [sorted(decode(answer(sharing, voice, encode(Request())), dict)) for voice in voices] == named
    with pytest.raises(Refused):
        answer(sharing, voices[0], b"\xc1")
    member.unshare("neighbours")
    with pytest.raises(Refused):
        answer(sharing, voices[0], about_everything)


def test_a_restored_home_tells_nothing_that_its_original_may_have(village):
    [member] = village.join(loving(*OURS[:3]))
    before = tips_of(member)
    member.rate(OURS[3], 5)
    mark_restored(member.device)
    member.share("neighbours", AT_ONCE)
    assert tips_of(member) == before


def test_one_alias_does_not_live_on_after_the_charter_goes_back_to_many(village_with):
    village = village_with(relays=0, aliases="one", tips=10)
    [member] = village.join(loving(*OURS[:14]))
    [secret] = {alias.secret for alias in planned(member).aliases.all()}
    village.host.amend(allow={"neighbours": {"aliases": "per-table", "tips": 2}})
    member.sync()
    assert member.device.is_paused("neighbours")

    member.agree()
    current = [alias for alias in planned(member).aliases.all() if alias.current]
    assert len({secret, *(alias.secret for alias in current)}) == 5
    assert [len(alias.tips) for alias in current] == [1] * 4


def test_functions_that_would_reveal_more_than_the_charter_says_are_not_used(village):
    [member] = village.join(loving(*OURS[:8]))
    honest = village.club.state.part(HashTables).functions
    probing = np.zeros_like(TasteSpace.of(stored_model(member.device.public)).basis)
    probing[3] = 1
    blobs = [TasteSpace(probing).encode(), b"no basis"]
    crooked = (
        replace(honest[0], id=5, bits=20),
        replace(honest[1], id=6, basis=cid_of(blobs[0])),
        replace(honest[2], id=7, basis=cid_of(blobs[1])),
    )
    with village.host.device.session() as session:
        session.post(PublishFunctions(crooked, 4), blobs)

    [problem] = member.sync().problems
    assert "taste space is malformed" in problem
    assert list(tips_of(member)) == [3]


def test_the_ledger_refuses_functions_and_keys_that_break_its_rules(village):
    [member] = village.join({})
    state = village.club.state
    function, key = state.part(HashTables).functions[0], state.part(HashTables).overlay_keys[state.organiser]
    for node, action, reason in (
        (member, PublishFunctions((replace(function, id=5),), 4), "Only the organiser"),
        (village.host, PublishFunctions((function,), 4), "published meanwhile"),
        (
            village.host,
            PublishFunctions((replace(function, id=5, basis=None, dimension=47),), 4),
            "dimensions",
        ),
        (member, EnterOverlay(key), "in use"),
    ):
        with node.device.session() as session, pytest.raises(Refused, match=reason):
            session.post(action)


def test_the_host_follows_the_catalogue_with_a_few_functions_a_day(village_with):
    village = village_with(relays=0, space="ratings")
    village.host.add_items([f"Sequel {n} (2024)" for n in range(4)])

    def dimensions():
        village.host.sync()
        return [function.dimension for function in village.club.state.part(HashTables).functions.values()]

    assert dimensions() == [46, 46, 46, 46]
    village.club.clock.skip(days=1)
    assert dimensions() == dimensions() == [50, 46, 46, 46]


def test_bad_cards_and_answers_are_left_out(village):
    [member] = village.join({})
    sharing = planned(member)
    payloads = {
        b"honest": encode(Card(pack_items([1, 2**20]))),
        b"greedy": encode(Card(pack_items(range(3)))),
        b"garbled": b"\xc1",
        b"elsewhere": encode(Card(pack_items([2]), bucket=1)),
    }
    sharing.cache.keep_bucket(0, 0, payloads.items(), sharing.settings)
    assert [(met.alias, met.items) for met in sharing.met()] == [(b"honest", [1])]
    assert sharing.cache.keep_answer(b"honest", range(10, 40), sharing.settings) == [10, 11, 12]


def test_the_host_proposes_only_what_is_well_formed_and_new(village):
    new = msgspec.msgpack.encode({"id": "Stalker (1979)", "title": "Stalker", "year": 1979})
    for _ in range(2):
        with village.host.device.session() as session:
            post_arrivals(session, [b"\xc1", encode({"id": ""}), encode(RECENT[0]), new, new])
            session.deliver()
    assert [each.item.label for each in village.host.proposals()] == ["Stalker (1979)"]


def test_bad_settings_and_options_are_refused_by_name(village):
    with pytest.raises(BadInput, match="tables"):
        village.host.amend(allow={"neighbours": {"tables": 0}})
    with pytest.raises(BadInput, match="no setting 'loud'; choose from tips, relay"):
        village.host.share("neighbours", {"loud": True})
