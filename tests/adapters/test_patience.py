"""A busy host is waited for. Neither side waits for ever."""

import socket
import ssl
import threading
import time
from contextlib import closing, contextmanager, suppress

import pytest

from likemind import limits
from likemind.adapters.client import PinnedHttps
from likemind.adapters.crypto import new_certificate, pin_of
from likemind.adapters.server import listen_on
from likemind.device.ports import when_overdue
from likemind.errors import Unreachable
from likemind.protocol.invites import join_address, split_address


@contextmanager
def client_of_a_slow_host(folder, handshake_after, pause_between_bytes):
    certificate, key = new_certificate()
    (folder / "host.pem").write_text(key + certificate)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "host.pem")

    def answer(listener):
        with suppress(OSError), listener.accept()[0] as plain:
            time.sleep(handshake_after)
            with context.wrap_socket(plain, server_side=True) as tls:
                tls.recv(10_000)
                for byte in b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nhi":
                    tls.send(bytes([byte]))
                    time.sleep(pause_between_bytes)

    with listen_on("127.0.0.1:0") as listener:
        host = threading.Thread(target=answer, args=(listener,))
        host.start()
        with closing(PinnedHttps([join_address(*listener.getsockname())], pin_of(certificate), {})) as client:
            yield client
        host.join()


def test_a_host_that_is_slow_to_shake_hands_is_not_taken_to_be_away(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "CONNECT_SECONDS", 0.2)
    with client_of_a_slow_host(tmp_path, handshake_after=0.6, pause_between_bytes=0) as client:
        assert client.request("GET", "/", limit=2) == b"hi"


def test_a_late_handshake_is_reported_and_still_completed(tmp_path, monkeypatch):
    monkeypatch.setattr("likemind.adapters.client.OVERDUE_SECONDS", 0.1)
    heard = []
    with (
        client_of_a_slow_host(tmp_path, handshake_after=0.6, pause_between_bytes=0) as client,
        when_overdue.set(heard.append),
    ):
        assert client.request("GET", "/", limit=2) == b"hi"
    assert ["does not answer" in str(error) for error in heard] == [True]


def test_a_host_that_drips_its_headers_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "SILENCE_SECONDS", 0.5)
    with (
        client_of_a_slow_host(tmp_path, handshake_after=0, pause_between_bytes=0.05) as client,
        pytest.raises(Unreachable),
    ):
        client.request("GET", "/", limit=2)


@pytest.mark.parametrize("sent", [b"", b"GET /entries/0 HTTP/1.1\r\nhost: a"])
def test_the_host_closes_a_connection_that_brings_no_request(club, monkeypatch, sent):
    address = split_address(club.found(seats=False).state.address)
    monkeypatch.setattr(limits, "SILENCE_SECONDS", 0.2)
    with ssl._create_unverified_context().wrap_socket(socket.create_connection(address, 30)) as idle:
        idle.sendall(sent)
        assert idle.recv(1) == b""
