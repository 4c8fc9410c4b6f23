"""A host behind a TLS proxy, as a computer reaches it, and what the proxy can do with what it sees."""

import ssl

import httpx
import pytest
import segno

from likemind import limits
from likemind.adapters import crypto
from likemind.cli.organise import draw_qr
from likemind.device.proxied import SIGNATURE_HEADER, signature_header
from likemind.errors import BadInput, Unreachable
from likemind.operations.calls import invited
from likemind.protocol.crypto import Signer
from likemind.protocol.invites import InviteCode, web_url
from tests.clubs import free_address
from tests.web.proxies import Certificate, Tap, caddy


@pytest.fixture
def tap():
    with Tap().installed() as tap:
        yield tap


@pytest.fixture
def proxy(tap, club, tmp_path, monkeypatch):
    """A client of the proxy. Newcomers are given a direct address at which nothing listens."""
    certificate = Certificate(tmp_path)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate.file))
    with caddy(tmp_path, certificate, club.found().state.address) as front:
        club.organiser.amend(proxy=front.proxy, app="likemind.example/app/", address=free_address())
        trusting = ssl.create_default_context(cafile=certificate.file)
        with httpx.Client(base_url=front.proxy, verify=trusting, trust_env=False) as client:
            yield client


def test_a_round_with_members_behind_the_proxy_and_trustees_who_connect_directly(club, proxy, tap):
    club.settle()
    assert tap.heard == []
    club.contributors(3)
    assert club.finish_round().phase == "released"
    assert sum(each.path == "/blobs" for each in tap.heard) == 3


def test_the_proxy_can_use_nothing_that_it_saw(club, proxy, tap):
    invite = club.organiser.invite(uses=5)
    member = club.node()
    member.join(invite)
    member.sync(ready=True)
    seen, height = list(tap.heard), club.state.height
    secrets = InviteCode.parse(invite).secret, member.device.home.joined.secret
    signed = [each for each in seen if SIGNATURE_HEADER in each.headers]
    assert {each.path for each in seen if each not in signed} == {"/challenge"}
    assert {"/entries", "/entries/0", "/blobs"} <= {each.path for each in signed}
    for each in signed:
        assert "likemind-pass" not in each.headers
        assert not any(s in each.body or s.hex() in str(each.headers) for s in secrets)
        headers = {name: value for name, value in each.headers.items() if name.startswith("likemind")}
        again = proxy.request(each.method, each.path, headers=headers, content=each.body)
        assert again.status_code == 409 or (each.path, again.content) == ("/recovery", b"\xc0")
    assert club.state.height == height


def test_a_request_that_is_held_back_cannot_be_changed_or_kept(club, proxy):
    own = club.join().device.home.joined

    def signed(method, path, body=b""):
        challenge, signer = proxy.get("/challenge").text, Signer(crypto, own.secret)
        header = signature_header([signer], own.community + own.pin, challenge, method, path, body)
        return {SIGNATURE_HEADER: header, "likemind-format": "2"}

    assert proxy.get("/entries/0", headers=signed("GET", "/entries/0")).status_code == 200
    assert proxy.get("/entries/1", headers=signed("GET", "/entries/0")).status_code == 403
    assert proxy.post("/blobs", headers=signed("GET", "/blobs"), content=b"").status_code == 403
    assert "was changed" in proxy.post("/blobs", headers=signed("POST", "/blobs", b"a"), content=b"b").text
    assert proxy.get("/entries/0", headers={SIGNATURE_HEADER: "zz"}).status_code == 403
    late = signed("GET", "/entries/0")
    club.clock.skip(limits.CHALLENGE_SECONDS + 1)
    assert proxy.get("/entries/0", headers=late).status_code == 409


def test_a_member_signs_again_when_the_challenge_changes(club, proxy, monkeypatch):
    monkeypatch.setattr(limits, "NONCES_KEPT", 2)
    assert club.join().status().catalogue == club.state.catalogue_size


def test_the_proxys_own_errors_and_an_untrusted_certificate_lose_nothing(club, proxy, monkeypatch):
    member = club.join({"f0": 5})
    club.stop_host()
    with pytest.raises(Unreachable, match="Nothing is lost"):
        member.sync(ready=True)
    club.start_host()
    with monkeypatch.context() as patch, pytest.raises(Unreachable, match=r"certificate .* is not trusted"):
        patch.delenv("SSL_CERT_FILE")
        member.sync()
    assert "Contributed" in member.sync().done[0]


def test_an_invite_is_a_link_and_a_qr_code_and_the_terms_say_who_is_trusted(club, proxy, capsys):
    made = invited(club.organiser, club.organiser.invite())
    assert made.link == f"https://likemind.example/app/#{made.invite}"
    rows = segno.make(made.link).matrix
    assert [row[4:-4] for row in made.qr[4:-4]] == ["".join(map(str, row)) for row in rows]
    draw_qr(made.qr)
    lines = capsys.readouterr().out.splitlines()
    drawn = ["".join(str(int(block in dark)) for block in line) for line in lines for dark in ("▀█", "▄█")]
    assert drawn[: len(made.qr)] == made.qr
    terms = " ".join(club.node().join(made.link).paragraphs())
    assert "comes from https://likemind.example. Whoever runs that site could" in terms
    club.organiser.amend(app=f"{proxy.base_url}/app")
    assert "The organiser serves the browser app" in " ".join(club.organiser.terms().paragraphs())
    club.organiser.amend(app="")
    assert invited(club.organiser, club.organiser.invite()).link is None
    with pytest.raises(BadInput, match="newer Likemind"):
        club.node().join(made.link.replace("likemind1", "likemind2"))


@pytest.mark.parametrize(
    "typed",
    ["", "http://club.example", "javascript:alert(1)", "https://a@b", "https://a/#b", "https://a:99999"],
)
def test_what_is_no_web_address(typed):
    with pytest.raises(BadInput):
        web_url(typed)
