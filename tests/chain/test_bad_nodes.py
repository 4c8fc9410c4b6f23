"""A node that is wrong, down or lying gets one clear line, and leaves the home as it was."""

import json
import re
import subprocess
import sys

import pytest

from likemind.adapters.client import Daemon
from likemind.cli.output import worded
from likemind.errors import BadInput, NotFinal, Parameter, Unreachable, Untrustworthy
from likemind.protocol.invites import InviteCode
from tests.chain.clubs import ServedClub, contract_of, proposed, proxy, queue, use
from tests.clubs import free_address, raises_on_the_command_line
from tests.servers import expired_server, silent_server, start_anvil, start_swarm


def fails(node, error, match, call, *arguments, **servers):
    with pytest.raises(error) as raised:
        getattr(node, call)(*arguments, **servers)
    assert re.search(match, worded(raised.value))
    assert "\n" not in str(raised.value)
    assert node.device.home.membership is None and not list(node.device.home.folder.glob("community-*"))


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


def test_a_chain_that_keeps_free_transactions_waiting_says_so(anvil, on_chain):
    """As some releases of Besu do: the pool holds the transaction while empty blocks go by."""
    member, waiting = on_chain.found(seats=False).join(), []

    def holding(path, body, forward):
        if b"eth_sendRawTransaction" in body:
            waiting.append(body)
            return b'{"id": 0, "result": "0x00"}'
        reply = json.loads(forward())
        if b'"pending"' in body:
            reply["result"] = hex(int(reply["result"], 16) + len(waiting))
        if b"eth_blockNumber" in body:
            anvil("evm_mine")
        return json.dumps(reply).encode()

    queue(member, "Passed over")
    with proxy(anvil.url, holding) as url, pytest.raises(NotFinal, match=r"leaves out.*balance-check=false"):
        use(member, ledger=url, patience=2)
        member.sync()
    use(member, ledger=anvil.url)
    member.sync()
    assert proposed(on_chain) == ["Passed over"]


def test_every_transaction_gets_the_gas_that_its_node_asks_for(anvil, on_chain):
    """This node's rules make everything dearer, by more than any fixed allowance of ours."""
    surcharge, sent = 8_000_000, []

    def dearer(path, body, forward):
        reply = json.loads(forward())
        if b"eth_estimateGas" in body:
            reply["result"] = hex(int(reply["result"], 16) + surcharge)
        if b"eth_sendRawTransaction" in body:
            sent.append(reply["result"])
        return json.dumps(reply).encode()

    with proxy(anvil.url, dearer) as on_chain.ledger:
        queue(member := on_chain.found(seats=False).join(), "Dear")
        member.sync()
        assert proposed(on_chain) == ["Dear"]
    transactions = [anvil("eth_getTransactionByHash", each) for each in sent]
    assert transactions[0]["to"] is None
    assert min(int(each["gas"], 16) for each in transactions) > surcharge


@pytest.mark.parametrize("option", ["ledger", "ipfs"])
def test_a_node_that_turns_requests_away_is_not_taken_for_a_wrong_port(club, option):
    node = club.node()
    for status, words in {401: "password", 403: "host name", 429: "too many", 502: "proxy"}.items():
        with proxy("", lambda *_: b"invalid host specified", status) as url:
            fails(node, Unreachable, words, "create", "Club", **{option: url})
    with expired_server(club.folder) as url:
        fails(node, Unreachable, "certificate has expired", "create", "Club", **{option: url})


def test_a_wrong_password_for_kubo_is_named(club, tmp_path):
    login = {"API.Authorizations": {"me": {"AuthSecret": "basic:me:right", "AllowedPaths": ["/api/v0"]}}}
    with start_swarm(tmp_path, 1, settings=login) as [peer]:
        node = club.node()
        fails(node, Unreachable, "password", "create", "Club", ipfs=peer.url.replace("//", "//me:wrong@"))
        node.create("Club", ipfs=peer.url.replace("//", "//me:right@"))
        assert node.servers().ipfs == peer.url


@pytest.mark.parametrize("option", ["ledger", "ipfs"])
def test_a_node_that_is_down_silent_or_something_else_is_named(club, monkeypatch, option):
    monkeypatch.setattr("likemind.limits.ANSWER_SECONDS", 0.2)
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
    with raises_on_the_command_line(BadInput, "`--ipfs` needs the URL"):
        Daemon(url, "IPFS", Parameter("ipfs"))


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

    fails(node, BadInput, "Ethereum and IPFS; .* `--ledger` and `--ipfs`", "join", invite)
    fails(node, BadInput, "runs on IPFS; .* `--ipfs`", "join", invite, ledger=anvil.url)
    fails(node, BadInput, "no host", "join", invite, address=free_address(), **both)
    fails(node, BadInput, "leave out `--ledger`", "join", plain, ledger=anvil.url)
    fails(node, BadInput, "leave out `--confirmations`", "create", "Club", confirmations=2)
    fails(node, BadInput, "choose 0 to", "create", "Club", confirmations=-1, **both)


def test_a_kubo_on_the_public_network_is_refused(club, swarm):
    def public(path, body, forward):
        return b'{"Key": "Bootstrap", "Value": ["auto"]}' if "/config" in path else forward()

    with proxy(swarm[0].url, public) as url:
        fails(club.node(), BadInput, "public IPFS network", "create", "Club", ipfs=url)


def test_a_kubo_without_a_swarm_key_is_refused_and_gets_no_blob(on_ipfs, tmp_path):
    member = on_ipfs.found(trustees=2).join({"f0": 5})
    with start_swarm(tmp_path, 1, keyed=False) as [keyless]:
        held = keyless("refs/local")
        fails(on_ipfs.node(), BadInput, "not in a private swarm", "create", "Club", ipfs=keyless.url)
        with pytest.raises(BadInput, match="not in a private swarm"):
            member.servers(ipfs=keyless.url)
        use(member, ipfs=keyless.url)
        with pytest.raises(Unreachable, match="not in a private swarm"):
            member.sync(ready=True)
        assert keyless("refs/local") == held
    member.servers(ipfs=on_ipfs.ipfs[-1])
    member.sync(ready=True)
    assert len(on_ipfs.round.contributions) == 1


def test_a_kubo_that_hides_whether_it_has_a_key_is_refused(club, swarm):
    with proxy(swarm[0].url, lambda path, _, forward: b"no" if "/diag" in path else forward()) as url:
        fails(club.node(), Unreachable, "does not show whether", "create", "Club", ipfs=url)


def test_without_the_extra_only_ethereum_fails_and_in_one_line(tmp_path):
    script = "import sys; sys.modules['Crypto'] = None; from likemind.cli import main; main()"
    create = [sys.executable, "-c", script, "--home", tmp_path, "create", "Club"]
    done = subprocess.run([*create, "--ledger", free_address()], capture_output=True, text=True)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert "'.[ethereum]'" in done.stderr
    assert subprocess.run(create, capture_output=True).returncode == 0
