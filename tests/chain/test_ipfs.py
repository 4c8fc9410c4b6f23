"""CIDs, damaged blobs, and who pins what."""

import os
import subprocess
from contextlib import closing, contextmanager

import pytest

from likemind.adapters.ipfs import IpfsBlobs
from likemind.database import Database
from likemind.errors import Late, Missing, Untrustworthy
from likemind.protocol.wire import CHUNK_BYTES, LINKS_IN_A_NODE, cid_of
from tests.chain.clubs import proxy
from tests.servers import program


def store(url, holder="a home"):
    return closing(IpfsBlobs(url, holder, Database(None), lambda: 0.0))


@contextmanager
def split(swarm):
    swarm[0].disconnect(swarm[1])
    try:
        yield
    finally:
        swarm[0].connect(swarm[1])


@pytest.mark.parametrize(
    "size", [0, CHUNK_BYTES, CHUNK_BYTES + 1, 5_000_000, LINKS_IN_A_NODE * CHUNK_BYTES + 1]
)
def test_the_embedded_cid_is_kubos(swarm, tmp_path, size):
    data, api = os.urandom(size), f"/ip4/127.0.0.1/tcp/{swarm[0].url.rpartition(':')[2]}"
    add = [program("ipfs"), "--api", api, "add", "--only-hash", "--quieter", "--cid-version=1"]
    env = os.environ | {"IPFS_PATH": str(tmp_path), "IPFS_TELEMETRY": "off"}
    assert subprocess.check_output(add, input=data, env=env).decode().strip() == cid_of(data)


@pytest.mark.parametrize("damage", [lambda data: data[:CHUNK_BYTES], lambda data: data[::-1]])
def test_a_cut_off_or_altered_blob_is_refused(swarm, damage):
    def tamper(path, body, forward):
        return damage(forward()) if "/cat" in path else forward()

    with proxy(swarm[0].url, tamper) as url, store(url) as blobs:
        cid = blobs.put(os.urandom(CHUNK_BYTES + 9))
        with pytest.raises(Untrustworthy, match="cut off or altered"):
            blobs.get(cid)


def test_a_blob_whose_last_chunk_is_lost_is_refused(swarm, shorten_searches):
    data = os.urandom(2 * CHUNK_BYTES)
    with store(swarm[0].url) as blobs:
        cid = blobs.put(data)
        blobs.retain({cid}), blobs.retain(set())
        assert "Error" not in swarm[0]("block/rm", cid_of(data[CHUNK_BYTES:]))[0]
        shorten_searches()
        with pytest.raises((Missing, Untrustworthy)):
            blobs.get(cid)


def test_homes_that_share_a_kubo_do_not_drop_each_others_pins(swarm):
    data = os.urandom(99)
    with store(swarm[0].url, "one") as one, store(swarm[0].url, "two") as two:
        for blobs in (one, two):
            blobs.retain({blobs.put(data)})
        one.retain(set())
        assert swarm[0].holds(cid_of(data))
        two.retain(set())
        assert not swarm[0].holds(cid_of(data))


def test_keepers_copy_contributions_and_all_let_go_after_the_round(on_ipfs, swarm):
    club = on_ipfs.found(trustees=2, min_batch=2)
    club.contributors(2)
    [leaver] = club.contributors(1)
    club.organiser.sync()
    cids = [contribution.blob for contribution in club.round.contributions.values()]
    assert [swarm[0].holds(cid) for cid in cids] == [True] * 3

    leaver.leave()
    assert [swarm[1].holds(cid) for cid in cids] == [True, True, False]

    released = club.finish_round()
    for home in ("home-3", "home-4"):
        club.node(home).sync()
    assert not any(peer.holds(cid) for peer in swarm for cid in cids)
    assert all(peer.holds(released.total) for peer in swarm)


def test_a_trustee_cut_off_from_the_swarm_waits_a_day_before_it_objects(on_ipfs, swarm, shorten_searches):
    club = on_ipfs.found(trustees=2, min_batch=2)
    club.contributors(2)
    shorten_searches()
    with split(swarm):
        club.organiser.close_round()
        assert "waits for up to a day" in club.organiser.sync().problems[0]
        assert (club.round.phase, club.round.left_out) == ("closed", [])
        with club.organiser.device.session() as session, pytest.raises(Late):
            session.blobs.get(next(iter(club.round.contributions.values())).blob)

        club.clock.skip(days=1)
        club.organiser.sync()
        assert len(club.round.left_out) == 2


def test_pins_follow_a_member_to_their_new_kubo(on_ipfs, swarm):
    club = on_ipfs.found(trustees=2)
    [member] = club.contributors(1)
    [contribution] = club.round.contributions.values()
    assert not swarm[0].holds(contribution.blob)

    assert member.servers(ipfs=swarm[0].url).ipfs == swarm[0].url
    member.sync()

    assert swarm[0].holds(contribution.blob)
