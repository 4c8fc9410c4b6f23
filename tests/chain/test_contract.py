"""Whom the contract lets in, and what it cannot be made to do."""

import re
import subprocess
from importlib.resources import files

import pytest

from likemind import limits
from likemind.adapters import crypto
from likemind.adapters.ethereum import contract
from likemind.adapters.ethereum.accounts import Account
from likemind.adapters.ethereum.ledger import EthereumLedger
from likemind.catalogue.item import Item
from likemind.errors import Refused
from likemind.protocol.cataloguing import Propose
from likemind.protocol.crypto import Signer
from likemind.protocol.entries import sign_entry
from likemind.protocol.invites import InviteCode
from tests.chain.clubs import account_of, contract_of
from tests.clubs import eventually
from tests.servers import program

SOURCE = files("likemind.adapters.ethereum").joinpath("ledger.vy").read_text()


@pytest.fixture
def club(on_chain):
    return on_chain.found(seats=False)


def succeeds(anvil, club, secret, data):
    """Mines the transaction whatever a simulation would say."""
    account, chain = Account.of(secret), club.organiser.device.home.joined.chain
    nonce = int(anvil("eth_getTransactionCount", f"0x{account.address.hex()}", "latest"), 16)
    transaction = account.transaction(chain.id, nonce, 10**6, chain.contract, data)
    return status_of(anvil, anvil("eth_sendRawTransaction", f"0x{transaction.hex()}"))


def status_of(anvil, transaction):
    return bool(int(eventually(lambda: anvil("eth_getTransactionReceipt", transaction))["status"], 16))


def joining(club, invite, member, account=None):
    address = club.organiser.device.home.joined.chain.contract
    return contract.join(address, member, account or Account.of(member.secret).address, invite, b"no entry")


def invite_key(text):
    return Signer(crypto, InviteCode.parse(text).secret)


def test_the_shipped_code_is_the_compiled_source():
    command = [program("vyper"), "-f", "bytecode,bytecode_runtime", "ledger.vy"]
    compiled = subprocess.check_output(command, cwd=files("likemind.adapters.ethereum"), text=True)
    assert [f"0x{part.hex()}" for part in contract.code()] == compiled.split()


def test_an_account_signs_as_in_the_example_of_eip_155():
    account = Account(b"\x46" * 32)
    message = bytes.fromhex(f"ec098504a817c80082520894{'35' * 20}880de0b6b3a764000080018080")
    assert account.address.hex() == "9d8a62f656a8d1615c1294fd71e9cfb3e4855a4f"
    assert account.sign(message) == (
        0,
        0x28EF61340BD939BC2195FE537567866003E1A15D3C71FF63E1590620AA636276,
        0x67CBE9D8997F761AECB703304B3800CCF555C9F3DC64214B297FB1966A3B6D83,
    )


def test_the_contracts_limits_are_the_folds():
    constants = dict(re.findall(r"^(\w+): constant\(uint256\) = (\d+)", SOURCE, re.M))
    for name in ("ENTRY_BYTES", "ENTRIES_A_DAY", "BYTES_COUNTED_AS_AN_ENTRY", "DAY"):
        assert int(constants[name]) == getattr(limits, name)


def test_a_strangers_transaction_reverts(anvil, club):
    stranger, height = Signer(crypto), club.state.height
    entry = sign_entry(stranger, club.state, 1, Propose((Item("x"),)))

    assert not succeeds(anvil, club, stranger.secret, contract.append(entry))
    with pytest.raises(Refused, match="not a member"):
        EthereumLedger(anvil.url, club.organiser.device.home.joined.chain, stranger).append(entry)
    club.organiser.sync()
    assert club.state.height == height


def test_an_entry_under_an_impersonated_account_changes_nothing(anvil, club):
    member = club.join()
    with club.organiser.device.session() as session:
        session.follow()
        genuine = sign_entry(session.signer, session.state, 99, Propose((Item("x"),)))
    forged, account = Signer(crypto).sign("entry", genuine[64:]) + genuine[64:], account_of(club.organiser)
    anvil("anvil_impersonateAccount", account)
    transaction = {"from": account, "to": contract_of(member), "data": f"0x{contract.append(forged).hex()}"}

    assert status_of(anvil, anvil("eth_sendTransaction", {**transaction, "gasPrice": "0x0"}))

    assert member.sync().new_entries == 1
    assert member.device.public.replica.state.proposals == {}
    assert "signature is wrong" in member.verify().faults[0]
    assert club.join().status().members == 3


def test_only_the_organiser_keeps_the_door(anvil, club):
    member, invite = club.join(), invite_key(club.organiser.invite())
    for call in (
        contract.open_invite(Signer(crypto), 1, 2**40),
        contract.close_invite(invite.public),
        contract.shut_out(Account.of(Signer(crypto).secret).address),
    ):
        assert not succeeds(anvil, club, member.device.home.joined.secret, call)
        assert succeeds(anvil, club, club.organiser.device.home.joined.secret, call)


def test_an_invite_admits_only_the_account_that_it_signed_and_only_so_often(anvil, club):
    invite, first, second = invite_key(club.organiser.invite()), Signer(crypto), Signer(crypto)
    assert not succeeds(anvil, club, second.secret, joining(club, invite, first))
    assert not succeeds(anvil, club, first.secret, joining(club, Signer(crypto), first))
    assert succeeds(anvil, club, first.secret, joining(club, invite, first))
    assert not succeeds(anvil, club, second.secret, joining(club, invite, second))


def test_a_cancelled_or_expired_invite_admits_nobody(anvil, club):
    cancelled, expired, newcomer = club.organiser.invite(), Signer(crypto), Signer(crypto)
    club.organiser.cancel_invite(cancelled)
    club.organiser.sync()
    assert succeeds(
        anvil, club, club.organiser.device.home.joined.secret, contract.open_invite(expired, 1, 1)
    )
    for invite in (invite_key(cancelled), expired):
        assert not succeeds(anvil, club, newcomer.secret, joining(club, invite, newcomer))


def test_those_who_left_or_were_revoked_are_shut_out(anvil, club):
    leaver, revoked, _ = members = club.join(), club.join(name="Revoked"), club.join()
    secrets = [member.device.home.joined.secret for member in members]
    leaver.leave()
    club.organiser.revoke("Revoked")

    assert [succeeds(anvil, club, s, contract.append(s)) for s in secrets] == [False, False, True]
    with pytest.raises(Refused, match="revoked"):
        revoked.sync()


def test_an_account_that_came_in_without_a_member_is_shut_out(anvil, club):
    """This one claims to be the organiser's, and cannot prove it."""
    invite, ghost = invite_key(club.organiser.invite()), Signer(crypto)
    claim = joining(club, invite, ghost).replace(ghost.public, club.state.organiser)
    assert succeeds(anvil, club, ghost.secret, claim)
    assert succeeds(anvil, club, ghost.secret, contract.append(b"spam"))

    club.organiser.sync()

    assert not succeeds(anvil, club, ghost.secret, contract.append(b"more spam"))
    assert club.join().status().members == 2


def test_a_member_cannot_flood_the_ledger(club):
    with club.join().device.session() as session, pytest.raises(Refused, match="2,000 entries a day"):
        for number in range(130):  # twice the quota, in case the day turns meanwhile
            session.ledger.call(contract.append(bytes([number]) * limits.ENTRY_BYTES))
    assert number >= limits.ENTRIES_A_DAY * limits.BYTES_COUNTED_AS_AN_ENTRY // limits.ENTRY_BYTES - 2
