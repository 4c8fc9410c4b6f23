"""Everything that crosses the connection, seen from inside its TLS."""

import numpy as np
import pytest
from msgspec import msgpack
from scipy import stats

from likemind.adapters.client import PinnedHttps
from likemind.methods.model.planning import contribute
from tests.clubs import FILMS, FOLD, Club

SECRET_TITLE = "Something Embarrassing"
TASTES = [
    {},
    {"f0": 5},
    {film.id: 0.5 + n % 10 / 2 for n, film in enumerate(FILMS)},
]


@pytest.fixture
def traffic(monkeypatch):
    seen, request = [], PinnedHttps.request

    def tapped(client, method, path, body=None, limit=0):
        reply = request(client, method, path, body, limit)
        seen.append((method, path, body or b"", reply))
        return reply

    monkeypatch.setattr(PinnedHttps, "request", tapped)
    return seen


def live_a_while(club, ratings, traffic):
    """One member's requests over two rounds."""
    club.found().contributors(3)
    member, own = club.node(), []

    def watch(step):
        traffic.clear()
        step()
        own.extend(traffic)

    def rate():
        for item, stars in ratings.items():
            member.rate(item, stars)
            member.rate(f"{SECRET_TITLE} {item} (2020)", stars, new=True)
        member.recommend(3)

    watch(lambda: club.join(node=member))
    watch(rate)
    watch(lambda: member.sync(ready=True))
    club.finish_round()
    watch(member.sync)
    return own


def test_different_ratings_make_the_same_requests_of_the_same_sizes(tmp_path, traffic):
    shapes = []
    for number, ratings in enumerate(TASTES):
        club = Club(tmp_path / str(number))
        requests = live_a_while(club, ratings, traffic)
        club.close()
        # A blob's name differs between communities; its length does not.
        shapes.append([(method, len(path), len(body), len(reply)) for method, path, body, reply in requests])
    assert sum(path == "/blobs" for _, path, _, _ in requests) == 2
    assert shapes[0] == shapes[1] == shapes[2]


def test_nothing_that_the_host_receives_or_stores_holds_a_rating(club, traffic):
    member = club.found().join(TASTES[2])
    member.rate(f"{SECRET_TITLE} (2020)", 5, new=True)
    member.sync(ready=True)
    club.contributors(2)
    round, profile = club.round, member.device.library.profile()
    plain = contribute(profile, np.zeros(len(FILMS)), round.layout, round.privacy, 0.5).vector

    def host_files():
        return [file.read_bytes() for file in club.organiser.device.home.folder.rglob("*") if file.is_file()]

    held = host_files()
    club.finish_round()
    received = [body for _, _, body, _ in traffic]
    telltales = [SECRET_TITLE.encode(), plain[:4].tobytes(), profile.stars[:4].tobytes()]
    assert not any(telltale in data for data in held + host_files() + received for telltale in telltales)

    entries = [
        FOLD.read(entry).action
        for _, path, body, _ in traffic
        if path == "/entries"
        for entry in msgpack.decode(body)
    ]
    assert {type(action).__name__ for action in entries} == {
        "Join",
        "PostKey",
        "Contribute",
        "Acknowledge",
        "ReleaseShare",
    }
    uploads = [body for _, path, body, _ in traffic if path == "/blobs"]
    assert len(uploads) == 3 + 2 * 2
    for upload in uploads:
        assert stats.chisquare(np.bincount(np.frombuffer(upload, np.uint8), minlength=256)).pvalue > 1e-9
