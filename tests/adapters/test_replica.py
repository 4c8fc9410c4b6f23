from contextlib import closing

from likemind.adapters.crypto import CLAIMS_FOR_A_THREAD
from likemind.device import replica
from likemind.device.replica import Replica
from likemind.protocol.cataloguing import SettleProposals
from likemind.protocol.fold import Fold
from tests.clubs import FOLD
from tests.protocol.world import World


class Pages:
    """A ledger that orders whatever it is given, as a chain does."""

    def __init__(self, records, size):
        self.read = lambda start: records[start : start + size]


def test_forged_signatures_are_found_in_pages_that_threads_share(tmp_path):
    world, page = World(), 2 * CLAIMS_FOR_A_THREAD + 10
    forged = [2, CLAIMS_FOR_A_THREAD + 1, page, page + 1, 2 * page + 5]
    for number in range(2, 2 * page + 20):
        entry = world.sign(world.organiser, SettleProposals(()))
        world.order(bytes([entry[0] ^ 1]) + entry[1:] if number in forged else entry)
    with closing(Replica(tmp_path / "ledger.db", world.state.community, FOLD)) as own:
        own.follow(Pages(world.records, page))
        assert own.faults() == [(number, "The entry's signature is wrong.") for number in forged]
        assert own.state == world.state


def test_a_newcomer_saves_the_state_once_and_starts_from_it(tmp_path, monkeypatch):
    world, saved, encode = World(), [], replica.encode
    for _ in range(30):
        world.join()
    monkeypatch.setattr(replica, "RECORDS_BETWEEN_SNAPSHOTS", 5)
    monkeypatch.setattr(replica, "encode", lambda state: saved.append(state.height) or encode(state))
    with closing(Replica(tmp_path / "ledger.db", world.state.community, FOLD)) as own:
        own.follow(Pages(world.records, 10))
    assert saved == [world.state.height]
    monkeypatch.delattr(Fold, "take")
    monkeypatch.delattr(Fold, "begin")
    with closing(Replica(tmp_path / "ledger.db", world.state.community, FOLD)) as reopened:
        assert reopened.state == world.state
