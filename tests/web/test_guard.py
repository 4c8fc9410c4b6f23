import http.client
import json
import os
import re
import subprocess
from urllib.parse import urlsplit

import httpx
import pytest

from likemind import limits
from likemind.adapters.server import listen_on
from likemind.web import serving
from likemind.web.serving import serving_page
from tests.clubs import free_address


@pytest.fixture
def client(club, api):
    node = club.node()
    node.rate("Secret Film (2001)", 5)
    return api(node)


def test_every_operation_needs_the_token(client):
    description = client.base_url.join("/openapi.json")
    paths = client.get(description).json()["paths"]
    routes = [(method, client.base_url.join(path)) for path, methods in paths.items() for method in methods]
    token = client.headers.pop("Authorization").split()[1]
    assert len(routes) > 40
    for method, url in [*routes, ("get", description)]:
        assert client.request(method, url).status_code == 401
    for wrong in ("Bearer", f"Bearer {token[:-1]}", f"Basic {token}", "Bearer é".encode()):
        assert client.get("ratings", headers={"Authorization": wrong}).status_code == 401
    assert (
        client.get("ratings", params={"token": token}, headers={"Cookie": f"token={token}"}).status_code
        == 401
    )


def test_a_web_site_is_refused_even_with_the_token(client):
    port = client.base_url.port
    foreign = [
        *(
            {"Host": host}
            for host in ("site.example", f"site.example:{port}", f"127.0.0.1.example:{port}", "127.0.0.1")
        ),
        *(
            {"Origin": origin}
            for origin in ("https://site.example", "null", f"http://127.0.0.1:{port + 1}", "")
        ),
    ]
    for headers in foreign:
        for method, url in (("GET", "ratings"), ("OPTIONS", "ratings"), ("GET", client.base_url.join("/"))):
            response = client.request(method, url, headers=headers)
            assert response.status_code == 403
            assert not any(name.startswith("access-control") for name in response.headers)
    own = {"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}
    assert "Secret Film" in client.get("ratings", headers=own).text


def test_only_the_pages_own_files_are_open(client):
    token = client.headers.pop("Authorization").split()[1]
    page = client.get(client.base_url.join("/"))
    assert page.status_code == 200
    assert token not in page.text
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert "unsafe" not in page.headers["Content-Security-Policy"]
    assert (page.headers["Referrer-Policy"], page.headers["Cache-Control"]) == ("no-referrer", "no-store")
    for path in ("/%2e%2e/app.py", "/views/", "/docs", "/main.js/%2e%2e/api/ratings"):
        assert client.get(client.base_url.join(path)).status_code == 401


def test_a_huge_body_is_refused_before_it_is_sent(client):
    for path in ("/api/rate", "/api/import", "/api/restore"):
        connection = http.client.HTTPConnection("127.0.0.1", client.base_url.port, timeout=120)
        headers = {"Authorization": client.headers["Authorization"], "Content-Length": str(2**40)}
        connection.request("POST", path, headers=headers)
        assert connection.getresponse().status == 413
        connection.close()


def test_a_body_of_unstated_length_is_cut_off_at_the_limit(client, monkeypatch):
    monkeypatch.setattr(limits, "API_REQUEST_BYTES", 1000)
    assert client.post("rate", content=iter([b" " * 600] * 2)).status_code == 413


def test_the_token_is_renewed_when_another_program_has_taken_its_port(club, monkeypatch):
    monkeypatch.setattr(serving, "DEFAULT_PORT", 0)
    node = club.node()
    with serving_page(node) as before:
        pass
    with listen_on(before.url.removeprefix("http://")), serving_page(node) as after:
        assert after.url != before.url and after.token != before.token


def test_homes_share_a_computer_and_keep_their_port_and_token(club, monkeypatch):
    monkeypatch.setattr(serving, "DEFAULT_PORT", int(free_address().split(":")[1]))
    first, second = club.node(), club.node()
    with serving_page(first) as one, serving_page(second) as other:
        assert one.url == f"http://127.0.0.1:{serving.DEFAULT_PORT}" != other.url
        assert one.token != other.token
    with serving_page(second) as again:
        assert again == other
    (second.device.home.folder / "api.json").write_text('{"url": "http://127.0.0.1:1", "token": ""}')
    with serving_page(second) as renewed:
        assert len(renewed.token) == 64
        assert renewed.token != other.token


def test_a_token_that_an_earlier_version_may_have_logged_is_replaced(club):
    node, url = club.node(), f"http://{free_address()}"
    (node.device.home.folder / "api.json").write_text(json.dumps({"url": url, "token": "a" * 64}))
    with serving_page(node) as access:
        assert access.url == url and access.token != "a" * 64


def test_at_a_terminal_serve_prints_a_working_link_in_a_home_that_has_joined_nothing(terminal):
    screen, line = os.openpty()
    with (
        os.fdopen(screen) as shown,
        subprocess.Popen(terminal.command("new", "serve"), stdout=line) as process,
    ):
        try:
            os.close(line)
            assert shown.readline().endswith(" Serving.\n")
            url, token = re.search(r"(http://127\.0\.0\.1:\d+)/#token=(\w+)$", shown.readline()).groups()
            status = httpx.get(
                f"{url}/api/status",
                headers={"Authorization": f"Bearer {token}"},
                trust_env=False,
                timeout=120,
            )
            assert status.json()["community"] is None
            file = terminal.folder / "new" / "api.json"
            assert json.loads(file.read_text()) == {"url": url, "token": token, "format": 2}
            assert file.stat().st_mode & 0o777 == 0o600
            assert "--port" in terminal.error("other", "serve", "--port", urlsplit(url).port)
        finally:
            process.terminate()
    assert process.returncode == 0
