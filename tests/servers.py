"""Real anvil and Kubo for tests, on loopback. `.ci/install-servers` installs them."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import urllib.request
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode

import pytest

from likemind.errors import Unreachable
from likemind.ledger.ethereum.rpc import Rpc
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
    reason = f"{name} is not installed; run .ci/install-servers"
    if os.environ.get("LIKEMIND_REQUIRE_SERVERS") == "1":
        pytest.fail(reason)
    pytest.skip(reason)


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
def start_swarm(folder, size=2):
    """Peers that share a swarm key, and know only each other."""
    key = f"/key/swarm/psk/1.0.0/\n/base16/\n{secrets.token_hex(32)}\n"
    with ExitStack() as stack:
        repos = [folder / f"kubo-{number}" for number in range(size)]
        processes = [stack.enter_context(_start_kubo(repo, key)) for repo in repos]
        peers = [_await_kubo(repo, process) for repo, process in zip(repos, processes, strict=True)]
        for peer in peers[1:]:
            peer.connect(peers[0])
        yield peers


def _start_kubo(repo, key):
    ipfs = program("ipfs")
    env = os.environ | {"IPFS_PATH": str(repo), "IPFS_TELEMETRY": "off", "LIBP2P_FORCE_PNET": "1"}
    subprocess.run(
        [ipfs, "init", "--profile", "test", "--empty-repo"], env=env, check=True, capture_output=True
    )
    config = json.loads((repo / "config").read_text())
    for name, value in PRIVATE_KUBO.items():
        *sections, last = name.split(".")
        section = config
        for each in sections:
            section = section.setdefault(each, {})
        section[last] = value
    (repo / "config").write_text(json.dumps(config))
    (repo / "swarm.key").write_text(key)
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
    return lambda: monkeypatch.setattr("likemind.limits.servers.SEARCH_SECONDS", 0.3)
