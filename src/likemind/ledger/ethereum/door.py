"""The organiser keeps the contract's list of accounts in step with the fold, which has the last word.

An account stays in only while it belongs to a member. That shuts out those who left or were revoked, and
any holder of an invite who got an account in without a valid joining entry.
"""

from likemind.community.state import State
from likemind.database import Database
from likemind.ledger.ethereum import contract
from likemind.ledger.ethereum.ledger import EthereumLedger

SCHEMA = """
CREATE TABLE IF NOT EXISTS admitted_accounts (account BLOB PRIMARY KEY, owner BLOB);
CREATE TABLE IF NOT EXISTS closed_invites (key BLOB PRIMARY KEY);
CREATE TABLE IF NOT EXISTS door (only INTEGER PRIMARY KEY, height INTEGER)
"""


def keep_door(ledger: EthereumLedger, state: State, database: Database) -> None:
    """`database` only saves work: it can be made again from the chain."""
    database.ensure(SCHEMA)
    kept = database.value("SELECT height FROM door") or 0
    if kept >= state.height:
        return
    known = dict(database.rows("SELECT account, owner FROM admitted_accounts"))
    new = _admissions(ledger, kept, state.height)
    outsiders = [account for account, owner in (known | new).items() if not state.is_member(owner)]
    closed = {key for (key,) in database.rows("SELECT key FROM closed_invites")}
    spent = [
        key for key, invitation in state.invitations.items() if not invitation.uses and key not in closed
    ]
    with ledger.together():
        for call in (*map(contract.close_invite, spent), *map(contract.shut_out, outsiders)):
            ledger.call(call)
    with database.transaction():
        database.run_many("REPLACE INTO admitted_accounts VALUES (?, ?)", new.items())
        database.run_many("DELETE FROM admitted_accounts WHERE account = ?", zip(outsiders))
        database.run_many("REPLACE INTO closed_invites VALUES (?)", zip(spent))
        database.run("REPLACE INTO door VALUES (1, ?)", state.height)


def _admissions(ledger: EthereumLedger, start: int, end: int) -> dict[bytes, bytes]:
    """The accounts that came in between two positions, with their owners."""
    owners: dict[bytes, bytes] = {}
    while start < end and (events := ledger.events(start)[: end - start]):
        owners |= {e.newcomer: e.owner(ledger.chain.contract) or b"" for e in events if e.newcomer}
        start += len(events)
    return owners
