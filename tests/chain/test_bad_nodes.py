"""A node that is wrong, down or lying gets one clear line, and leaves the home as it was."""

import json
import subprocess
import sys

import pytest

from likemind.community.invites import InviteCode
from likemind.errors import BadInput, Unreachable, Untrustworthy
from likemind.link.daemons import Daemon
from tests.chain.clubs import ServedClub, contract_of, proxy, use
from tests.clubs import free_address
from tests.servers import silent_server, start_anvil


def fails(node, error, match, call, *arguments, **servers):
    with pytest.raises(error, match=match) as raised:
        getattr(node, call)(*arguments, **servers)
    assert "\n" not in str(raised.value)
    assert node.home.membership is None and not list(node.home.folder.glob("community-*"))


def test_a_node_on_another_chain_or_without_the_contract_is_named(anvil, on_chain):
    invite, node = on_chain.found(seats=False).organiser.invite(), on_chain.node()
    with start_anvil("--chain-id", "7") as other:
        fails(
            node,
            Unreachable,
            "on chain 7, but the community is on chain 31337",
            "join",
            invite,
            ledger=other.url,
        )
        other("anvil_setChainId", 31337)
        fails(node, Unreachable, "no contract at 0x", "join", invite, ledger=other.url)
        with pytest.raises(Unreachable, match="no contract"):
            on_chain.organiser.servers(ledger=other.url)
        other("anvil_setCode", contract_of(on_chain.organiser), "0x00")
        fails(node, Untrustworthy, "not the one that this Likemind ships", "join", invite, ledger=other.url)
    assert on_chain.organiser.servers().ledger == anvil.url
    assert node.join(invite, ledger=anvil.url).community == "Club"


def test_a_chain_that_charges_for_gas_says_so(club):
    with start_anvil() as paid:
        paid("anvil_setNextBlockBaseFeePerGas", hex(10**9))
        fails(club.node(), Unreachable, "gas price of 0", "create", "Club", ledger=paid.url)


@pytest.mark.parametrize("option", ["ledger", "ipfs"])
def test_a_node_that_is_down_silent_or_something_else_is_named(club, monkeypatch, option):
    monkeypatch.setattr("likemind.limits.servers.ANSWER_SECONDS", 0.2)
    node = club.node()
    fails(node, Unreachable, "cannot be reached", "create", "Club", **{option: free_address()})
    with silent_server() as url:
        fails(node, Unreachable, "does not answer;", "create", "Club", **{option: url})
    monkeypatch.undo()
    for reply in (b"<html>", b"[]", b'{"id": 0, "result": "many"}', b"[" * 100_000, b'"\xff"'):
        with proxy("", lambda *_, reply=reply: reply) as url:
            fails(node, Unreachable, "does not answer (in|as)", "create", "Club", **{option: url})


@pytest.mark.parametrize("url", ["", "ws://127.0.0.1:1", "/ip4/127.0.0.1/tcp/5001", "http://a b", "h:port"])
def test_what_is_no_url_is_refused(url):
    with pytest.raises(BadInput, match="`--ipfs` needs the URL"):
        Daemon(url, "IPFS", "--ipfs")


def test_a_urls_secrets_reach_its_node_and_nothing_else(anvil, on_chain):
    paths = set()
    with proxy(anvil.url, lambda path, body, forward: paths.add(path) or forward()) as url:
        on_chain.ledger = url.replace("//", "//me:hunter2@") + "/?key=hunter3"
        invite = on_chain.found(seats=False).organiser.invite()
    with pytest.raises(Unreachable) as raised:
        on_chain.organiser.sync()

    assert paths == {"/?key=hunter3"}
    assert "hunter" not in f"{raised.value} {on_chain.organiser.servers()}"
    assert url.removeprefix("http://") not in repr(InviteCode.parse(invite))


def test_a_node_that_withholds_or_alters_logs_is_not_believed(anvil, on_chain):
    member = on_chain.found(seats=False).join()

    def editing(edit):
        def tamper(path, body, forward):
            reply = json.loads(forward())
            if b"eth_getLogs" in body:
                edit(reply["result"])
            return json.dumps(reply).encode()

        return proxy(anvil.url, tamper)

    def alter(logs):
        data = bytearray.fromhex(logs[-1]["data"][2:])
        data[400] ^= 1
        logs[-1]["data"] = f"0x{data.hex()}"

    with editing(list.pop) as url, pytest.raises(Unreachable, match="lacks some of the contract's logs"):
        use(member, ledger=url)
        member.sync()
    with editing(alter) as url:
        use(member, ledger=url)
        assert "Entry 4 does not follow" in member.verify().faults[0]


def test_a_member_names_just_the_nodes_that_the_community_uses(tmp_path, club, anvil, swarm):
    plain, node = club.found(seats=False).organiser.invite(), club.node()
    served = ServedClub(tmp_path / "served", anvil, swarm).found(seats=False)
    invite, both = served.organiser.invite(), {"ledger": anvil.url, "ipfs": swarm[0].url}
    served.close()

    fails(node, BadInput, "Ethereum and IPFS; .* `--ledger URL` and `--ipfs URL`", "join", invite)
    fails(node, BadInput, "runs on IPFS; .* `--ipfs URL`", "join", invite, ledger=anvil.url)
    fails(node, BadInput, "no host", "join", invite, address=free_address(), **both)
    fails(node, BadInput, "leave out `--ledger`", "join", plain, ledger=anvil.url)
    fails(node, BadInput, "leave out `--confirmations`", "create", "Club", confirmations=2)
    fails(node, BadInput, "choose 0 to", "create", "Club", confirmations=-1, **both)


def test_a_kubo_on_the_public_network_is_refused(club, swarm):
    def public(path, body, forward):
        return b'{"Key": "Bootstrap", "Value": ["auto"]}' if "/config" in path else forward()

    with proxy(swarm[0].url, public) as url:
        fails(club.node(), BadInput, "public IPFS network", "create", "Club", ipfs=url)


def test_without_the_extra_only_ethereum_fails_and_in_one_line(tmp_path):
    script = "import sys; sys.modules['Crypto'] = None; from likemind.cli import main; main()"
    create = [sys.executable, "-c", script, "--home", tmp_path, "create", "Club"]
    done = subprocess.run([*create, "--ledger", free_address()], capture_output=True, text=True)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert "'.[ethereum]'" in done.stderr
    assert subprocess.run(create, capture_output=True).returncode == 0
