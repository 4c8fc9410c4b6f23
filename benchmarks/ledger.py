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

from likemind.community.cataloguing import Propose
from likemind.community.entries import sign_entry
from likemind.items.item import Item
from likemind.ledger.replica import Replica
from tests.chain.clubs import ServedClub
from tests.servers import start_anvil

SINGLE = 100
PROPOSAL = Propose((Item("x", "t" * 320),))


def signed(party, count):
    party.follow()
    first = party.state.members[party.key].sequence + 1
    return [sign_entry(party.signer, party.state, first + n, PROPOSAL) for n in range(count)]


def milliseconds_for_one(party):
    times = []
    for entry in signed(party, SINGLE):
        start = time.perf_counter()
        party.ledger.append(entry)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def pipelined_a_second(party, count):
    entries = signed(party, count)
    start = time.perf_counter()
    with party.ledger.together():
        for entry in entries:
            party.ledger.append(entry)
    return count / (time.perf_counter() - start)


def replayed_a_second(party):
    with closing(Replica(None, party.state.community)) as replica:
        start = time.perf_counter()
        replica.follow(party.ledger)
        seconds = time.perf_counter() - start
        assert not replica.faults()
        return replica.height / seconds


@contextmanager
def party_in(club, organiser=False):
    with closing(club.found(seats=False)), (club.organiser if organiser else club.join()).party() as party:
        yield party


def embedded(folder, count, organiser):
    with party_in(ServedClub(folder), organiser) as party:
        return milliseconds_for_one(party), pipelined_a_second(party, count), replayed_a_second(party)


def ethereum(folder, count):
    """One entry is timed while anvil mines on demand, and many while it mines every 0.1 s."""
    with start_anvil() as anvil, party_in(ServedClub(folder, anvil)) as party:
        one = milliseconds_for_one(party)
        gas = int(anvil("eth_getBlockByNumber", "latest", False)["gasUsed"], 16)
        print(f"An entry of {len(signed(party, 1)[0])} bytes costs {gas:,} gas.")
    with start_anvil("--block-time", "0.1") as anvil, party_in(ServedClub(folder / "blocks", anvil)) as party:
        return one, pipelined_a_second(party, count), replayed_a_second(party)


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
