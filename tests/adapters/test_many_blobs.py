import pytest

from likemind import limits
from likemind.adapters.client import PinnedHttps
from likemind.errors import Missing, Untrustworthy


@pytest.fixture
def store(club):
    """A member's blob store, and five blobs in it."""
    with club.found(seats=False).join().device.session() as session:
        yield session.blobs, {session.blobs.put(data): data for data in (bytes([n]) * 100 for n in range(5))}


def paths_asked(monkeypatch, answer_many=None):
    paths, request = [], PinnedHttps.request

    def watched(client, method, path, *arguments, **options):
        paths.append(path.split("/")[1])
        if answer_many and path == "/parcels":
            return answer_many()
        return request(client, method, path, *arguments, **options)

    monkeypatch.setattr(PinnedHttps, "request", watched)
    return paths


@pytest.mark.parametrize(("count", "size", "requests"), [(200, 500, 1), (2, 500, 3), (200, 399, 2)])
def test_expected_blobs_share_requests_within_the_limits(store, monkeypatch, count, size, requests):
    blobs, put = store
    monkeypatch.setattr(limits, "BLOBS_FETCHED_AT_ONCE", count)
    monkeypatch.setattr(limits, "BYTES_FETCHED_AT_ONCE", size)
    paths = paths_asked(monkeypatch)
    blobs.expect(put)
    assert {cid: blobs.get(cid) for cid in put} == put
    assert paths == ["parcels"] * requests


def test_a_large_blob_comes_alone(store, monkeypatch):
    blobs, put = store
    large = bytes(limits.SMALL_BLOB_BYTES + 1)
    put = {blobs.put(large): large} | put
    paths = paths_asked(monkeypatch)
    blobs.expect(put)
    assert {cid: blobs.get(cid) for cid in put} == put
    assert paths == ["parcels", "blobs"]


def not_found():
    raise Missing("Not Found")


@pytest.mark.parametrize("answer", [not_found, lambda: b"garbage"])
def test_without_a_usable_reply_each_blob_is_asked_for(store, monkeypatch, answer):
    blobs, put = store
    paths = paths_asked(monkeypatch, answer)
    blobs.expect(put)
    assert {cid: blobs.get(cid) for cid in put} == put
    assert paths == ["parcels"] + ["blobs"] * len(put)


def test_an_altered_blob_among_many_is_refused_and_spoils_no_other(club, store):
    blobs, put = store
    altered, *others = put
    (club.organiser.device.public.folder / "blobs" / altered).write_bytes(b"altered")
    blobs.expect(put)
    with pytest.raises(Untrustworthy, match="altered"):
        blobs.get(altered)
    assert [blobs.get(cid) for cid in others] == [put[cid] for cid in others]
