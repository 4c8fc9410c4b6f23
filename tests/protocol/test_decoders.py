from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from likemind.catalogue.item import Item
from likemind.errors import BadInput, Refused
from likemind.protocol import membership
from likemind.protocol.entries import Record
from likemind.protocol.invites import InviteCode
from likemind.protocol.wire import decode
from tests.clubs import FOLD
from tests.protocol.world import CHARTER, World

WORLD = World()
WORLD.contribute(WORLD.open_round())
WORLD.do(WORLD.organiser, membership.Amend(CHARTER))
ENTRIES = [record.entry for record in WORLD.records]
INVITE = InviteCode("https://club.example:8470", bytes(range(32)), bytes(32), bytes(32))


@given(st.binary(max_size=300))
def test_arbitrary_bytes_are_refused(data):
    with pytest.raises(Refused):
        FOLD.read(data)
    for shape in (list[Record], list[Item]):
        with suppress(Refused):
            assert isinstance(decode(data, shape, "It"), list)


def test_every_truncated_entry_is_refused():
    for entry in ENTRIES:
        for length in range(len(entry)):
            with pytest.raises(Refused):
                FOLD.read(entry[:length], verify=False)


@given(st.sampled_from(ENTRIES), st.integers(64, 10_000), st.binary(min_size=1, max_size=9))
def test_a_member_who_signs_a_damaged_entry_never_stops_the_fold(entry, place, damage):
    world = World()
    place = 64 + place % (len(entry) - 64)
    body = entry[64:place] + damage + entry[place + len(damage) :]
    body = body.replace(WORLD.state.community, world.state.community).replace(
        WORLD.organiser.public, world.organiser.public
    )
    world.order(world.organiser.sign("entry", body) + body)
    assert world.state.height == 2


def test_deep_nesting_is_refused():
    with pytest.raises(Refused):
        decode(b"\x91\x82\xa2id\xa1a\xa1x" + b"\x91" * 60_000, list[Item], "It")


def test_an_invite_survives_a_mail_program():
    text = str(INVITE)
    assert InviteCode.parse(f' "{text[:70]}\r\n  {text[70:].upper()}". ') == INVITE


def test_every_typing_slip_in_an_invite_is_noticed():
    text = str(INVITE)
    # The last letter may carry padding bits, which hold nothing.
    slips = [text[:i] + ("a" if text[i] != "a" else "b") + text[i + 1 :] for i in range(len(text) - 1)]
    for mistyped in [*slips, *(text[:length] for length in range(len(text))), text + "é", text * 50]:
        with pytest.raises(BadInput):
            InviteCode.parse(mistyped)
