import http.client
import select
import socket
import socketserver
import ssl
import threading
from contextlib import closing

import pytest

from likemind import Item, limits
from likemind.adapters import crypto
from likemind.adapters.client import PinnedHttps
from likemind.adapters.server import listen_on
from likemind.device.remote_host import FORMAT_HEADER, TOKEN_HEADER, make_token
from likemind.errors import BadInput, Missing, Refused, Unreachable, Untrustworthy
from likemind.protocol.cataloguing import Propose
from likemind.protocol.crypto import Signer
from likemind.protocol.invites import InviteCode, join_address, public_url, split_address
from likemind.protocol.membership import Move
from likemind.protocol.wire import encode
from tests.clubs import Club, raises_on_the_command_line


def client(club, signer, pin=None):
    real = club.organiser.device.home.joined.pin
    shown = make_token(signer, club.state.community, pin or real) if signer else "zz,é"
    return closing(PinnedHttps([club.state.address], real, {TOKEN_HEADER: shown, FORMAT_HEADER: "2"}))


def test_a_stranger_reads_and_writes_nothing(club):
    member = Signer(crypto, club.found().join().device.home.joined.secret)
    blob, height = club.state.additions[0].blob, club.state.height
    requests = [
        ("GET", "/entries/0"),
        ("GET", f"/blobs/{blob}"),
        ("POST", "/entries", b"x"),
        ("POST", "/blobs", b"x"),
        ("POST", "/parcels", encode([blob])),
    ]
    for stranger in (client(club, None), client(club, Signer(crypto)), client(club, member, pin=bytes(32))):
        with stranger as connection:
            for request in requests:
                with pytest.raises(Refused, match="Only members"):
                    connection.request(*request, limit=10**6)
    assert club.state.height == height


def test_an_invite_shows_the_ledger_but_stores_nothing(club):
    invite = Signer(crypto, InviteCode.parse(club.found().organiser.invite()).secret)
    with client(club, invite) as connection:
        assert connection.request("GET", "/entries/0", limit=10**6)
        with pytest.raises(Refused):
            connection.request("POST", "/blobs", b"x")
        with pytest.raises(Refused):
            connection.request("POST", "/parcels", encode([club.state.additions[0].blob]))


def test_the_blob_folder_gives_out_only_blobs(club):
    with club.found().join().device.session() as session:
        for name in ("index.db", "..%2Fhost.pem"):
            with pytest.raises(Missing):
                session.blobs.get(name)


def test_another_server_at_the_address_is_not_trusted(club, tmp_path):
    member, invite = club.found().join(), club.organiser.invite()
    club.stop_host()
    with closing(Club(tmp_path / "other").found(seats=False)) as other:
        with pytest.raises(Untrustworthy, match="certificate differs"):
            member.sync(address=other.state.address)
        with pytest.raises(Untrustworthy, match="certificate differs"):
            club.node().join(invite, address=other.state.address)

        with raises_on_the_command_line(Untrustworthy, "run `likemind leave` with `--force`"):
            member.leave()
        with raises_on_the_command_line(BadInput, "`likemind leave` .with `--force`"):
            member.join(other.organiser.invite())
        assert member.leave(force=True)
        assert member.join(other.organiser.invite()).id == other.state.community.hex()


def test_an_oversized_upload_is_refused_before_it_is_read(club):
    membership = club.found().join().device.home.joined
    shown = make_token(Signer(crypto, membership.secret), membership.community, membership.pin)
    for path, limit in (("/entries", limits.REQUEST_BYTES), ("/blobs", limits.BLOB_BYTES)):
        context = ssl._create_unverified_context()
        with closing(http.client.HTTPSConnection(*split_address(club.state.address), context=context)) as raw:
            raw.request(
                "POST",
                path,
                headers={TOKEN_HEADER: shown, FORMAT_HEADER: "2", "content-length": str(limit + 1)},
            )
            assert f"{limit:,}" in raw.getresponse().read().decode()


def test_a_flood_of_blobs_stops_at_the_quota_and_is_swept_away(club, monkeypatch):
    monkeypatch.setattr(limits, "UNCLAIMED_BLOB_BYTES", 10_000)
    flooder = club.found().join()
    with flooder.device.session() as session:
        junk = [session.blobs.put(bytes([n]) * 5_000) for n in range(2)]
        with pytest.raises(Unreachable, match="too many unused uploads"):
            session.blobs.put(b"more")
        club.clock.skip(days=1.1)
        club.organiser.sync()
        session.blobs.put(b"more")
        with pytest.raises(Missing):
            session.blobs.get(junk[0])


def test_a_reply_over_its_limit_is_refused(club):
    with (
        club.found().join().device.session() as session,
        pytest.raises(Untrustworthy, match="over its limit"),
    ):
        session.blobs.get(club.state.additions[0].blob, limit=10)


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("club.example:8470", "https://club.example:8470"),
        ("https://Club.Example/", "https://club.example:443"),
        ("[::1]:9", "https://[::1]:9"),
    ],
)
def test_addresses_as_people_write_them(typed, url):
    assert public_url(typed) == url


@pytest.mark.parametrize("typed", ["", "a b:1", "http://a:1", "a:99999", "a:1/path", "0.0.0.0:1", "a..b:1"])
def test_what_is_no_address(typed):
    with pytest.raises(BadInput):
        public_url(typed)


class Forward(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(self.server.target) as host:
            other = {self.request: host, host: self.request}
            while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
                other[source].sendall(data)


def test_members_reach_the_host_through_a_tunnel(club):
    club.found(seats=False)
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Forward) as tunnel:
        tunnel.target, tunnel.daemon_threads = split_address(club.state.address), True
        threading.Thread(target=tunnel.serve_forever, args=(0.01,)).start()
        try:
            club.organiser.amend(address=join_address(*tunnel.server_address))
            member = club.join()
        finally:
            tunnel.shutdown()
    assert member.status().catalogue == club.state.catalogue_size
    with pytest.raises(Unreachable):
        member.sync()


def test_a_server_that_takes_the_hosts_place_mid_sync_is_sent_nothing(club, tmp_path):
    with club.found().join().device.session() as session:
        session.follow()
        club.stop_host()
        with closing(Club(tmp_path / "other").found(seats=False)) as other:
            other.stop_host()
            other.start_host(listen_on(club.state.address))
            with pytest.raises(Untrustworthy, match="certificate differs"):
                session.follow()


def test_one_refusal_among_entries_sent_together_stops_no_other(club):
    with club.found().join().device.session() as session:
        entries = [
            session.queue(action)
            for action in (Propose((Item("a"),)), Move("https://x:1"), Propose((Item("b"),)))
        ]
        assert session.deliver() == {entries[1]: "Only the organiser can do that; ask them."}
        assert (len(session.state.proposals), session.queued()) == (2, 0)
