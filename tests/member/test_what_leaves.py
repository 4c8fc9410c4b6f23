"""Everything that crosses the connection, seen from inside its TLS."""

import re

import numpy as np
import pytest
from msgspec import msgpack
from scipy import stats

from likemind import Item
from likemind.adapters.client import PinnedHttps
from likemind.adapters.native import Native
from likemind.errors import StorageFailed
from likemind.methods.model.planning import contribute
from likemind.secure_sum import pacing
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


class Slow(Native):
    """Its time passes only in sleep and in reading or writing ratings and charges, for `cost` each time."""

    now, cost = 0.0, 0.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds

    def on_statement(self, sql):
        self.now += self.cost * bool(re.search(r"\b(works|library_\w+|charge)\b|INTO charges", sql))


def moments_seen(club, patch, cost, rounds):
    """When the host hears from a member, over rounds that it opens with a new item each."""
    platform, moments = Slow(), []
    member = club.join(TASTES[2], node=club.node(platform=platform))
    member.rate(f"{SECRET_TITLE} (2020)", 5, new=True)
    member.device.home.database._connection.set_trace_callback(platform.on_statement)
    patch.setattr(pacing.secrets, "randbelow", lambda bound: 0)
    patch.setattr(pacing, "SECONDS_FOR_A_CELL", 0)
    platform.cost = cost
    for _ in range(rounds):
        club.organiser.add_items([Item(f"new-{club.state.height}")])
        club.organiser.abandon_round()
        club.settle()
        with patch.context() as tap:
            for name in ("request", "close"):
                call = getattr(PinnedHttps, name)
                tap.setattr(
                    PinnedHttps,
                    name,
                    lambda *a, call=call, **o: moments.append(platform.now) or call(*a, **o),
                )
            member.sync(ready=True)
            member.sync()
        assert member.device.key in club.round.contributions
        yield sorted({round(moment - moments[0], 6) for moment in moments})
        moments.clear()


def test_no_work_on_ratings_shows_in_when_requests_leave_or_the_connection_closes(club, monkeypatch):
    club.found(allow=["bucket-average", "private-knn", "open-profiles"])
    instant, slow = (list(moments_seen(club, monkeypatch, cost, 2)) for cost in (0, 0.02))
    assert instant == slow == [[0, pacing.SHORTEST_SLOT]] * 2


def test_work_that_overruns_its_slot_shows_only_as_a_doubling_that_stays(club, monkeypatch):
    platform, lengths = Slow(), []
    device = club.node(platform=platform).device
    monkeypatch.setattr(pacing.secrets, "randbelow", lambda bound: 0)
    for work in (1.9, 4.5, 7.9, 0, 40, 0):
        began = platform.now
        with pacing.in_a_slot(device, 0):
            platform.now += work
        lengths.append(platform.now - began)
    assert lengths == pytest.approx([2, 8, 8, 8, 64, 32])
    with pytest.raises(StorageFailed), pacing.in_a_slot(device, 0):
        raise StorageFailed
    assert platform.now == pytest.approx(sum(lengths) + 32)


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
