"""Real anvil and Kubo for tests, on loopback. `.ci/install-servers` installs them."""

import json
import os
import secrets
import shutil
import socket
import ssl
import subprocess
import threading
import urllib.request
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlencode

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from likemind.adapters.ethereum.rpc import Rpc
from likemind.errors import Unreachable
from tests.clubs import eventually, free_address

TOOLS = Path(__file__).parents[1] / ".tools" / "bin"
ANVIL_OPTIONS = "--host 127.0.0.1 --quiet --accounts 0 --gas-limit 100000000 --block-base-fee-per-gas 0"
# Out of the box Kubo calls public hosts. With these settings it knows of none.
PRIVATE_KUBO = {
    "Bootstrap": [],
    "AutoConf.Enabled": False,
    "AutoTLS.Enabled": False,
    "AutoNAT.ServiceMode": "disabled",
    "Discovery.MDNS.Enabled": False,
    "Routing.Type": "none",
    "Routing.DelegatedRouters": [],
    "Provide.Enabled": False,
    "Ipns.DelegatedPublishers": [],
    "DNS.Resolvers": {},
    "HTTPRetrieval.Enabled": False,
    "Swarm.DisableNatPortMap": True,
    "Swarm.EnableHolePunching": False,
    "Swarm.RelayClient.Enabled": False,
    "Swarm.RelayService.Enabled": False,
    "Swarm.Transports.Network": dict.fromkeys(
        ("QUIC", "WebTransport", "WebRTCDirect", "Websocket", "Relay"), False
    ),
    "Addresses.Gateway": [],
    "Addresses.API": "/ip4/127.0.0.1/tcp/0",
    "Addresses.Swarm": ["/ip4/127.0.0.1/tcp/0"],
}
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def program(name):
    if found := shutil.which(name, path=f"{TOOLS}{os.pathsep}{os.environ.get('PATH', '')}"):
        return found
    pytest.skip(f"{name} is not installed; run .ci/install-servers")


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


class Anvil:
    """Without a `--block-time` it mines each transaction at once."""

    def __init__(self, url):
        self.url = url

    def __call__(self, method, *arguments):
        with closing(Rpc(self.url)) as rpc:
            return rpc.ask(method, *arguments)

    @contextmanager
    def paused(self):
        """Transactions wait in the pool until the test mines them."""
        self("evm_setAutomine", False)
        try:
            yield
        finally:
            self("evm_setAutomine", True)
            self("evm_mine")


@contextmanager
def start_anvil(*options):
    address = free_address()
    anvil = Anvil(f"http://{address}")

    def answers():
        assert process.poll() is None, "anvil ended at once"
        with suppress(Unreachable):
            return anvil("eth_chainId")

    command = [program("anvil"), *ANVIL_OPTIONS.split(), "--port", address.rpartition(":")[2], *options]
    with running(command) as process:
        eventually(answers)
        yield anvil


class Peer:
    """One Kubo."""

    def __init__(self, url):
        self.url = url

    def __call__(self, command, *arguments, **options):
        """The reply's lines, decoded."""
        query = urlencode([*(("arg", argument) for argument in arguments), *options.items()])
        with DIRECT.open(f"{self.url}/api/v0/{command}?{query}", data=b"", timeout=120) as reply:
            return [json.loads(line) for line in reply]

    def holds(self, cid):
        """Whether the blob outlasts a garbage collection."""
        self("repo/gc")
        return cid in {each["Ref"] for each in self("refs/local")}

    def connect(self, other):
        self("swarm/connect", other("id")[0]["Addresses"][0])

    def disconnect(self, other):
        self("swarm/disconnect", f"/p2p/{other('id')[0]['ID']}")


@contextmanager
def start_swarm(folder, size=2, keyed=True, settings=()):
    """Peers that know only each other, and share a swarm key if `keyed`."""
    key = f"/key/swarm/psk/1.0.0/\n/base16/\n{secrets.token_hex(32)}\n" if keyed else None
    with ExitStack() as stack:
        repos = [folder / f"kubo-{number}" for number in range(size)]
        processes = [stack.enter_context(_start_kubo(repo, key, dict(settings))) for repo in repos]
        peers = [_await_kubo(repo, process) for repo, process in zip(repos, processes, strict=True)]
        for peer in peers[1:]:
            peer.connect(peers[0])
        yield peers


def _start_kubo(repo, key, settings):
    ipfs = program("ipfs")
    env = os.environ | {"IPFS_PATH": str(repo), "IPFS_TELEMETRY": "off"}
    subprocess.run(
        [ipfs, "init", "--profile", "test", "--empty-repo"], env=env, check=True, capture_output=True
    )
    config = json.loads((repo / "config").read_text())
    for name, value in (PRIVATE_KUBO | settings).items():
        *sections, last = name.split(".")
        section = config
        for each in sections:
            section = section.setdefault(each, {})
        section[last] = value
    (repo / "config").write_text(json.dumps(config))
    if key:
        (repo / "swarm.key").write_text(key)
        env["LIBP2P_FORCE_PNET"] = "1"
    return running([ipfs, "daemon"], env=env)


def _await_kubo(repo, process):
    def port():
        assert process.poll() is None, "Kubo ended at once"
        return (repo / "api").exists() and (repo / "api").read_text().rpartition("/")[2]

    return Peer(f"http://127.0.0.1:{eventually(port)}")


@contextmanager
def silent_server():
    """Takes connections, and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


@contextmanager
def expired_server(folder):
    """Its certificate would be trusted, had it not expired."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=expired")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, datetime(2020, 1, 1), datetime(2021, 1, 1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
        .sign(key, SHA256())
    )
    pem = folder / "expired.pem"
    secret = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    pem.write_bytes(certificate.public_bytes(Encoding.PEM) + secret)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    with (
        HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        for variable in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"):
            patch.setenv(variable, str(pem))
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture(scope="session")
def anvil():
    with start_anvil() as anvil:
        yield anvil


@pytest.fixture(scope="session")
def swarm(tmp_path_factory):
    with start_swarm(tmp_path_factory.mktemp("swarm")) as peers:
        yield peers


@pytest.fixture
def shorten_searches(monkeypatch):
    """Call it before looking for a blob that is not there."""
    return lambda: monkeypatch.setattr("likemind.limits.SEARCH_SECONDS", 0.3)
