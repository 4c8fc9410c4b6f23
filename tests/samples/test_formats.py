"""What a released version stored opens whole, and the community carries on. These samples never change."""

import json
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from likemind.adapters import crypto
from likemind.adapters.client import PinnedHttps
from likemind.adapters.server import listen_on
from likemind.database import FORMAT_VERSION
from likemind.device.remote_host import TOKEN_HEADER, token_header
from likemind.errors import Refused
from likemind.protocol.invites import join_address
from tests.samples.make import held_by


@pytest.fixture(params=sorted(Path(__file__).parent.glob("format-*.tar.xz")), ids=lambda path: path.name)
def homes(request, club):
    with tarfile.open(request.param) as archive:
        archive.extractall(club.folder, filter="data")
    expected = json.loads((club.folder / "expected.json").read_text(encoding="utf-8"))
    club.clock.now = expected["time"]
    return expected["homes"]


def carry_on(club, nodes):
    """Returns a member, who has found the host at its new address."""
    club.organiser, listener = nodes["organiser"], listen_on("127.0.0.1:0")
    club.trustees = [node for node in nodes.values() if node.status().member.roles == ["trustee"]]
    address = join_address(*listener.getsockname())
    club.start_host(listener)
    for node in (nodes["member-0"], *club.trustees):
        assert node.sync(address=address).problems == []
        node.agree()
    return nodes["member-0"]


def test_every_home_opens_whole_and_its_round_finishes(club, homes):
    nodes = {name: club.node(name) for name in homes}
    assert {name: held_by(node) for name, node in nodes.items()} == homes
    member = nodes["member-0"]
    for method in ("model", *homes["member-0"]["sharing"]):
        assert len(member.recommend(3, method=method)) == 3

    assert carry_on(club, nodes).verify().faults == []
    club.finish_round()
    member.sync()
    assert (club.state.charter.format, member.verify().faults) == (FORMAT_VERSION, [])
    assert [sent.budget for sent in member.privacy().contributions[:2]] == ["spent"] * 2
    assert member.status().rounds_in_model == homes["member-0"]["rounds"] + 1


def test_a_round_that_was_open_can_end_at_no_cost(club, homes):
    member = carry_on(club, {name: club.node(name) for name in homes})
    club.organiser.abandon_round()
    club.settle()
    member.sync()
    assert [sent.budget for sent in member.privacy().contributions[:2]] == ["spent", "released"]


def test_the_catalogue_can_be_revised_before_the_organisers_first_sync(club, homes):
    nodes = {name: club.node(name) for name in homes}
    [first] = nodes["organiser"].catalogue.get([0])
    assert nodes["organiser"].update_catalogue([replace(first, votes=50)]).updated == 1
    assert carry_on(club, nodes).catalogue.get([0]) == [replace(first, votes=50)]


def test_the_host_turns_away_a_node_of_the_first_format(club):
    membership = club.found().join().device.home.joined
    headers = {TOKEN_HEADER: token_header(crypto, membership, membership.pin)[TOKEN_HEADER]}
    with (
        closing(PinnedHttps(membership.addresses, membership.pin, headers)) as old,
        pytest.raises(Refused, match="upgrade Likemind"),
    ):
        old.request("GET", "/entries/0", limit=10**6)


def test_a_backup_restores(club, homes):
    node = club.node("restored")
    node.restore(club.folder / "member-0.backup")
    found = held_by(node)
    for fact in ("ratings", "hidden", "head", "members", "contributions"):
        assert found[fact] == homes["member-0"][fact]
