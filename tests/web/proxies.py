"""A real TLS proxy on loopback, Caddy, in front of a host and of copies of the browser app."""

import asyncio
import base64
import os
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from ipaddress import ip_address
from typing import NamedTuple
from unittest.mock import patch

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

from likemind.organiser import gateway
from tests.clubs import eventually, free_address
from tests.servers import program, running

# Out of the box Caddy would ask public hosts for certificates.
PRIVATE = "admin off\nauto_https off\nocsp_stapling off\npersist_config off\ndefault_bind 127.0.0.1\n"


class Certificate:
    def __init__(self, folder):
        key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
        name = x509.Name.from_rfc4514_string("CN=proxy")
        names = [x509.IPAddress(ip_address("127.0.0.1")), x509.DNSName("localhost")]
        certificate = (
            x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
            .add_extension(x509.SubjectAlternativeName(names), False)
            .sign(key, SHA256())
        )
        self.file, self.key = folder / "proxy.pem", folder / "proxy.key"
        self.file.write_bytes(certificate.public_bytes(Encoding.PEM))
        self.key.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
        public = key.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
        self.spki = base64.b64encode(sha256(public).digest()).decode()


class Front(NamedTuple):
    """Each of `apps` is an origin of its own, and so another member in one browser."""

    proxy: str
    apps: list[str]


@contextmanager
def caddy(folder, certificate, host, app=None, copies=0):
    ports = []
    while len(ports) <= copies:
        ports = list({*ports, int(free_address().rpartition(":")[2])})
    tls = f'tls "{certificate.file}" "{certificate.key}"'
    upstream = f"reverse_proxy {host} {{\ntransport http {{\ntls_insecure_skip_verify\n}}\n}}"
    sites = [f"https://:{ports[0]} {{\n{tls}\n{upstream}\n}}"]
    sites += [f'https://:{port} {{\n{tls}\nroot * "{app}"\nfile_server\n}}' for port in ports[1:]]
    file = folder / "Caddyfile"
    file.write_text("\n".join([f"{{\n{PRIVATE}servers {{\nprotocols h1 h2\n}}\n}}", *sites]))
    environment = {**os.environ, "XDG_DATA_HOME": str(folder), "XDG_CONFIG_HOME": str(folder)}

    def listens():
        assert process.poll() is None, "Caddy ended at once"
        with suppress(OSError):
            for port in ports:
                socket.create_connection(("127.0.0.1", port)).close()
            return True

    command = [program("caddy"), "run", "--config", file]
    with running(command, env=environment, stderr=subprocess.DEVNULL) as process:
        eventually(listens)
        yield Front(f"https://127.0.0.1:{ports[0]}", [f"https://localhost:{port}" for port in ports[1:]])


class Heard(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes
    time: float


class Tap:
    """Keeps every request that came through the proxy, and can hold one back once it has arrived whole."""

    def __init__(self):
        self.heard, self.holding, self._wanted = [], threading.Event(), None

    @contextmanager
    def hold(self, origin, path):
        self._wanted = origin, "POST", path
        try:
            yield
        finally:
            self._wanted = None
            self.holding.clear()

    @contextmanager
    def installed(self):
        opened = gateway._open_to_browsers
        with patch.object(gateway, "_open_to_browsers", lambda app: self._around(opened(app))):
            yield self

    def _around(self, app):
        async def tapped(scope, receive, send):
            headers = {name.decode(): value.decode() for name, value in scope["headers"]}
            if "x-forwarded-for" not in headers:
                return await app(scope, receive, send)
            messages = [await receive()]
            while messages[-1].get("more_body"):
                messages.append(await receive())
            target = scope["path"] + scope["query_string"].decode()
            body = b"".join(message.get("body", b"") for message in messages)
            self.heard.append(Heard(scope["method"], target, headers, body, time.monotonic()))
            if self._wanted == (headers.get("origin"), scope["method"], scope["path"]):
                self.holding.set()
                while self.holding.is_set():
                    await asyncio.sleep(0.02)

            async def again():
                return messages.pop(0) if messages else await receive()

            return await app(scope, again, send)

        return tapped
