"""Entries on Ethereum beside the embedded ledger: `python -m benchmarks.ledger`, after `.ci/install-servers`.

Each entry is a signed proposal about as long as a contribution. Signing is not timed. `append` returns when
the entry is final, which here means mined. The embedded ledger also runs the fold and writes to the disk.
"""

import argparse
import statistics
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

from likemind.catalogue.item import Item
from likemind.device.replica import Replica
from likemind.protocol.cataloguing import Propose
from likemind.protocol.entries import sign_entry
from tests.chain.clubs import ServedClub
from tests.servers import start_anvil

SINGLE = 100
PROPOSAL = Propose((Item("x", "t" * 320),))


def signed(session, count):
    session.follow()
    first = session.state.members[session.key].sequence + 1
    return [sign_entry(session.signer, session.state, first + n, PROPOSAL) for n in range(count)]


def milliseconds_for_one(session):
    times = []
    for entry in signed(session, SINGLE):
        start = time.perf_counter()
        session.ledger.append(entry)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def pipelined_a_second(session, count):
    entries = signed(session, count)
    start = time.perf_counter()
    with session.ledger.together():
        for entry in entries:
            session.ledger.append(entry)
    return count / (time.perf_counter() - start)


def replayed_a_second(session):
    with closing(Replica(None, session.state.community, session.public.replica.fold)) as replica:
        start = time.perf_counter()
        replica.follow(session.ledger)
        seconds = time.perf_counter() - start
        assert not replica.faults()
        return replica.height / seconds


@contextmanager
def party_in(club, organiser=False):
    with (
        closing(club.found(seats=False)),
        (club.organiser if organiser else club.join()).device.session() as session,
    ):
        yield session


def embedded(folder, count, organiser):
    with party_in(ServedClub(folder), organiser) as session:
        return milliseconds_for_one(session), pipelined_a_second(session, count), replayed_a_second(session)


def ethereum(folder, count):
    """One entry is timed while anvil mines on demand, and many while it mines every 0.1 s."""
    with start_anvil() as anvil, party_in(ServedClub(folder, anvil)) as session:
        one = milliseconds_for_one(session)
        gas = int(anvil("eth_getBlockByNumber", "latest", False)["gasUsed"], 16)
        print(f"An entry of {len(signed(session, 1)[0])} bytes costs {gas:,} gas.")
    with (
        start_anvil("--block-time", "0.1") as anvil,
        party_in(ServedClub(folder / "blocks", anvil)) as session,
    ):
        return one, pipelined_a_second(session, count), replayed_a_second(session)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=1_500, help="sent together; at most 1,900")
    count = parser.parse_args().entries
    with tempfile.TemporaryDirectory() as folder:
        rows = {
            "Ethereum (anvil)": ethereum(Path(folder, "ethereum"), count),
            "embedded, at the host": embedded(Path(folder, "host"), count, organiser=True),
            "embedded, over HTTPS": embedded(Path(folder, "https"), count, organiser=False),
        }
    print(f"{'':<22} {'one, ms':>8} {'pipelined/s':>12} {'ratio':>6} {'replayed/s':>11}")
    for name, (one, rate, replayed) in rows.items():
        ratio = rate / rows["Ethereum (anvil)"][1]
        print(f"{name:<22} {one:>8.2f} {rate:>12,.0f} {ratio:>6.1f} {replayed:>11,.0f}")


if __name__ == "__main__":
    main()
