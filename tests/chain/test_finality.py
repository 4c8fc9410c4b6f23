"""An entry is sent once and counts only when final, whatever the chain does meanwhile."""

import json

import pytest

from likemind.errors import NotFinal, Unreachable, Untrustworthy
from tests.chain.clubs import account_of, contract_of, proposed, proxy, queue, use
from tests.clubs import free_address, raises_on_the_command_line
from tests.servers import start_anvil


def transactions(anvil, node):
    return int(anvil("eth_getTransactionCount", account_of(node), "pending"), 16)


def sends_without_waiting(node):
    use(node, patience=0)
    with raises_on_the_command_line(NotFinal, "likemind sync"):
        node.sync()
    use(node, patience=120)


@pytest.fixture
def member(on_chain):
    return on_chain.found(seats=False).join()


def test_an_entry_queued_while_the_node_is_down_is_sent_later_once(anvil, on_chain, member):
    before = transactions(anvil, member)
    queue(member, "Later")
    use(member, ledger=f"http://{free_address()}")
    with pytest.raises(Unreachable, match=r"Ethereum node at http://127.* cannot be reached"):
        member.sync()

    member.servers(ledger=anvil.url)
    member.sync(), member.sync()

    assert proposed(on_chain) == ["Later"]
    assert transactions(anvil, member) == before + 1


def test_a_lost_reply_does_not_send_the_entry_twice(anvil, on_chain, member):
    def lose(path, body, forward):
        reply = forward()
        return None if b"eth_sendRawTransaction" in body else reply

    before = transactions(anvil, member)
    queue(member, "Once")
    with proxy(anvil.url, lose) as url:
        use(member, ledger=url)
        with pytest.raises(Unreachable):
            member.sync()
    use(member, ledger=anvil.url)
    member.sync()

    assert proposed(on_chain) == ["Once"]
    assert transactions(anvil, member) == before + 1


def test_an_outbox_goes_in_one_block_and_a_restart_leaves_its_nonces_alone(anvil, on_chain, member):
    before = transactions(anvil, member)
    queue(member, "A", "B", "C")
    with anvil.paused():
        sends_without_waiting(member)
        queue(member, "D")
        sends_without_waiting(on_chain.node(member.device.home.folder.name))
        assert transactions(anvil, member) == before + 3
        anvil("evm_mine")
        assert proposed(on_chain) == ["A", "B", "C"]
    member.sync()

    assert proposed(on_chain) == ["A", "B", "C", "D"]
    assert transactions(anvil, member) == before + 4


def test_entries_that_the_pool_dropped_are_sent_again(anvil, on_chain, member):
    queue(member, "A", "B")
    with anvil.paused():
        sends_without_waiting(member)
        anvil("anvil_dropAllTransactions")
    assert proposed(on_chain) == []
    member.sync()
    assert proposed(on_chain) == ["A", "B"]


def test_a_fork_within_the_confirmations_is_never_seen_and_loses_nothing(anvil, on_chain):
    member = on_chain.found(seats=False, confirmations=2).join()
    assert member.servers().confirmations == 2
    queue(member, "Forked off")
    fork = anvil("evm_snapshot")
    with anvil.paused():
        sends_without_waiting(member)
        anvil("anvil_mine", 2)
        assert proposed(on_chain) == []
        anvil("evm_revert", fork)
        anvil("anvil_mine", 5)
        assert proposed(on_chain) == []
    member.sync()
    assert proposed(on_chain) == ["Forked off"]


def test_a_deeper_fork_is_reported_as_a_rewritten_history(anvil, member):
    fork = anvil("evm_snapshot")
    queue(member, "Final")
    member.sync()
    anvil("evm_revert", fork)
    anvil("evm_increaseTime", 60)
    anvil("evm_mine")
    with pytest.raises(Untrustworthy, match="rewritten or rolled back"):
        member.sync()
    assert "this node had verified" in member.verify().faults[0]


def test_a_node_that_lags_raises_no_alarm_though_it_denies_syncing(anvil, on_chain, member):
    earlier = anvil("evm_snapshot")
    anvil("evm_increaseTime", 5)
    queue(member, "Final")
    member.sync()
    anvil("evm_revert", earlier)
    assert anvil("eth_syncing") is False
    for call in (member.sync, member.verify):
        with pytest.raises(Unreachable, match="is behind"):
            call()


def test_a_newcomers_node_that_has_the_contract_but_no_entry_yet_raises_no_alarm(anvil, on_chain):
    invite = on_chain.found(seats=False).organiser.invite()
    address = contract_of(on_chain.organiser)
    with start_anvil() as lagging, pytest.raises(Unreachable, match="is behind"):
        lagging("anvil_setCode", address, anvil("eth_getCode", address, "latest"))
        on_chain.node().join(invite, ledger=lagging.url)


def test_raising_the_confirmations_is_no_rollback(anvil, member):
    anvil("anvil_mine", 3)
    queue(member, "Recent")
    member.sync()
    member.servers(confirmations=3)
    for call in (member.sync, member.verify):
        with pytest.raises(NotFinal):
            call()
    anvil("anvil_mine", 3)
    assert member.sync().problems == []


def test_a_trustee_releases_only_when_the_last_acknowledgement_is_final(anvil, on_chain):
    club = on_chain.found(trustees=2, min_batch=2)
    club.contributors(2)
    club.organiser.close_round()
    [trustee], round = club.trustees, club.round

    def holds_its_key():
        return bool(
            trustee.device.home.database.value("SELECT secret FROM round_keys WHERE round = ?", round.id)
        )

    trustee.servers(confirmations=3)
    anvil("anvil_mine", 3)
    with anvil.paused():
        sends_without_waiting(trustee)
        anvil("anvil_mine", 3)
        sends_without_waiting(trustee)
        assert holds_its_key()
        anvil("evm_mine")
        sends_without_waiting(trustee)
        assert not holds_its_key()


def test_logs_are_read_in_ranges_that_the_node_allows_and_empty_stretches_are_skipped(
    anvil, on_chain, member
):
    searches = []

    def capped(path, body, forward):
        if b"eth_getLogs" in body:
            [wanted] = json.loads(body)["params"]
            if (span := int(wanted["toBlock"], 16) - int(wanted["fromBlock"], 16)) > 3:
                return b'{"jsonrpc": "2.0", "id": 0, "error": {"code": -32005, "message": "range too wide"}}'
            searches.append(span)
        return forward()

    for title in "ABC":
        anvil("anvil_mine", 40)
        queue(member, title)
        member.sync()
    with proxy(anvil.url, capped) as url:
        use(member, ledger=url)
        verdict = member.verify()
    assert (verdict.faults, verdict.head) == ([], member.status().head)
    assert 3 < len(searches) <= verdict.entries + 1
