"""What a released version stored opens whole, and the community carries on. These samples never change."""

import json
import tarfile
from pathlib import Path

import pytest

from likemind.adapters.server import listen_on
from likemind.database import FORMAT_VERSION
from likemind.protocol.invites import join_address
from tests.samples.make import held_by


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def homes(request, club):
    with tarfile.open(Path(__file__).with_name(f"format-{request.param}.tar.xz")) as archive:
        archive.extractall(club.folder, filter="data")
    expected = json.loads((club.folder / "expected.json").read_text(encoding="utf-8"))
    club.clock.now = expected["time"]
    return expected["homes"]


def test_every_home_opens_whole_and_its_round_finishes(club, homes):
    nodes = {name: club.node(name) for name in homes}
    assert {name: held_by(node) for name, node in nodes.items()} == homes
    member = nodes["member-0"]
    for method in ("model", *homes["member-0"]["sharing"]):
        assert len(member.recommend(3, method=method)) == 3

    club.organiser, listener = nodes["organiser"], listen_on("127.0.0.1:0")
    club.trustees = [node for node in nodes.values() if node.status().member.roles == ["trustee"]]
    address = join_address(*listener.getsockname())
    club.start_host(listener)
    for node in (member, *club.trustees):
        node.sync(address=address)
    assert member.verify().faults == []
    club.finish_round()
    member.sync()
    assert member.status().rounds_in_model == homes["member-0"]["rounds"] + 1


def test_a_backup_restores(club, homes):
    node = club.node("restored")
    node.restore(club.folder / "member-0.backup")
    found = held_by(node)
    for fact in ("ratings", "hidden", "head", "members", "contributions"):
        assert found[fact] == homes["member-0"][fact]
