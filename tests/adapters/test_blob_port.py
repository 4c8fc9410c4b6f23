"""What every blob store must do."""

import os

import pytest

from likemind.errors import Missing, Refused, Untrustworthy
from likemind.limits import BLOB_BYTES
from likemind.protocol.wire import CHUNK_BYTES, cid_of


@pytest.fixture(params=["files", "http", "ipfs"])
def stores(request, club):
    """A writer's store on the back end in question, and another member's."""
    urls = [peer.url for peer in request.getfixturevalue("swarm")] if request.param == "ipfs" else [None] * 2
    club.found(seats=False, ipfs=urls[0])
    nodes = [club.join(ipfs=urls[1]), club.organiser]
    writer, reader = reversed(nodes) if request.param == "files" else nodes
    with writer.device.session() as writing, reader.device.session() as reading:
        yield writing.blobs, reading.blobs


def test_what_one_member_puts_another_gets_by_its_cid(stores):
    writer, reader = stores
    for size in (0, 1, CHUNK_BYTES, CHUNK_BYTES + 1, 5_000_000):
        data = os.urandom(size)
        assert writer.put(data) == writer.put(data) == cid_of(data)
        assert reader.get(cid_of(data)) == writer.get(cid_of(data), size) == data


def test_expected_blobs_come_as_they_would_one_by_one(stores, shorten_searches):
    writer, reader = stores
    blobs = {writer.put(data): data for data in map(os.urandom, (0, 9, 5_000_000, 3_000_000, 3_000_000, 7))}
    large, absent = writer.put(os.urandom(100)), cid_of(b"never put")
    reader.expect([*blobs, large, absent])
    assert {cid: reader.get(cid) for cid in blobs} == blobs
    with pytest.raises(Untrustworthy):
        reader.get(large, 99)
    shorten_searches()
    with pytest.raises(Missing):
        reader.get(absent)


def test_a_blob_that_nobody_put_is_missing(stores, shorten_searches):
    writer, _ = stores
    shorten_searches()
    for cid in (cid_of(b"never put"), "index.db", "b" * 59):
        with pytest.raises(Missing):
            writer.get(cid)


def test_a_blob_over_the_readers_limit_is_refused(stores):
    writer, _ = stores
    for size in (1, 3 * CHUNK_BYTES):
        with pytest.raises(Untrustworthy):
            writer.get(writer.put(os.urandom(size)), size - 1)


def test_a_blob_over_the_stores_limit_is_refused(stores):
    with pytest.raises(Refused):
        stores[0].put(bytes(BLOB_BYTES + 1))


def test_live_and_new_blobs_are_kept(request, stores):
    writer, reader = stores
    live, new = os.urandom(99), os.urandom(99)
    writer.put(live)
    writer.put(new)
    for store in stores:
        store.retain({cid_of(live)})
    collect_garbage(request)
    assert [reader.get(cid_of(live)), reader.get(cid_of(new))] == [live, new]


def test_a_blob_that_is_no_longer_live_goes(request, stores, shorten_searches):
    writer, _ = stores
    cid = writer.put(os.urandom(99))
    for live in ({cid}, set()):
        for store in stores:
            store.retain(live)
    collect_garbage(request)
    shorten_searches()
    with pytest.raises(Missing):
        writer.get(cid)


def collect_garbage(request):
    if request.node.callspec.params["stores"] == "ipfs":
        for peer in request.getfixturevalue("swarm"):
            peer("repo/gc")
