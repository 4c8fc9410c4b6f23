"""How a community scales, over real TLS, with the host and each trustee in a process of its own.

python -m benchmarks.community [round] [ledger] [crowd]
"""

import re
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import numpy as np

from benchmarks import ways
from benchmarks.ways import WAYS, command, run, show, timed, usage_of, usual_time
from likemind import Item, Node
from likemind.adapters import crypto
from likemind.adapters.server import listen_on
from likemind.device.public_state import PublicState
from likemind.lab.demo.stage import Unwatched
from likemind.protocol.crypto import Signer
from likemind.protocol.entries import sign_entry
from likemind.protocol.invites import InviteCode, join_address
from likemind.protocol.layout import Block, Layout
from likemind.protocol.membership import Join
from likemind.protocol.rounds import AbandonRound, OpenRound
from likemind.protocol.state import MAIN_TOPIC
from likemind.secure_sum.masking import masked_contribution
from tests.planted import planted

ITEMS, HEAD = 2_000, 480
BLOCKS = [Block("counts", 0.1), Block("sums", 0.1), Block("pairs", 0.8, tuple(range(HEAD)))]


@contextmanager
def community():
    """Yields a folder, its organiser, and a dictionary that gains the host's memory and CPU at the end."""
    with tempfile.TemporaryDirectory() as name, Node.open(Path(name) / "host") as organiser:
        with listen_on("127.0.0.1:0") as probe:
            address = join_address(*probe.getsockname())
        organiser.create(
            "Benchmark", listen=address, catalogue=[Item(f"i{n}") for n in range(ITEMS)], take_seat=False
        )
        # The benchmark opens and closes the rounds, so the host's own steps are far apart.
        host = subprocess.Popen(
            command(organiser.device.home.folder, "serve", "--every", "86400"), stdout=subprocess.PIPE
        )
        host.stdout.readline()
        usage = {}
        try:
            yield Path(name), organiser, usage
        finally:
            # A child's `ru_maxrss` starts at its parent's size, and this process may hold hundreds of nodes.
            peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{host.pid}/status").read_text())[1]
            host.terminate()
            usage |= {"MB": int(peak) / 1024, "CPU": sum(usage_of(host)[:2])}


def seat_trustees(folder, organiser):
    trustees = [folder / f"trustee-{seat}" for seat in range(3)]
    for trustee in trustees:
        run(trustee, "join", organiser.invite(trustee=True), "--yes")
    return trustees


def open_round(organiser, trustees, blocks, largest_batch=10_000):
    """Returns the round's length in words, which is the same for any number of members."""
    with organiser.device.session() as session:
        charter = session.state.charter
        if round := session.state.live_round(MAIN_TOPIC):
            session.post(AbandonRound(round.id))
        layout = Layout.scaled(blocks, 0.8, ITEMS, largest_batch, charter.privacy, 3)
        session.post(
            OpenRound(MAIN_TOPIC, layout, charter.privacy, charter.min_batch, session.state.trustees)
        )
    for trustee in trustees:
        run(trustee, "sync")
    return layout.length


def whole_round(count):
    """Members come one by one, share one verified copy of the ledger, and do not wait out their slots."""
    profiles = planted(members=count, items=ITEMS, ratings_each=20).profiles
    with community() as (folder, organiser, host_usage):
        invite = organiser.invite(count)
        with closing(
            PublicState(folder / "shared", organiser.device.home.joined.community, organiser.device.fold)
        ) as shared:
            trustees = seat_trustees(folder, organiser)
            for member in range(count):
                own = profiles.rows([member])
                with Node(folder / str(member), public=shared) as node:
                    node.join(invite)
                    with node.device.home.database.transaction():
                        for item, stars in zip(own.items, own.stars.tolist(), strict=True):
                            node.rate(f"i{item}", stars)
            length = open_round(organiser, trustees, BLOCKS)
            began = time.perf_counter()
            for member in range(count):
                with Node(folder / str(member), platform=Unwatched(), public=shared) as node:
                    node.sync(ready=True)
        contributed = time.perf_counter()
        organiser.close_round()
        memory = max(run(trustee, "sync") for trustee in trustees + trustees[:2])
        organising = run(organiser.device.home.folder, "sync")
        ended = time.perf_counter()
        assert organiser.status().rounds_in_model == 1
    hosting = max(organising, host_usage["MB"])
    print(
        f"A round of {count:,} members and {length:,} words: {ended - began:.1f} s, "
        f"of which {ended - contributed:.1f} s after closing; "
        f"at most {hosting:.0f} MB at the host and {memory:.0f} MB at a trustee"
    )
    return ended - began


def rounds():
    small, large = whole_round(500), whole_round(5_000)
    print(f"Ten times the members take {large / small:.1f} times as long")


def fill_ledger(folder, organiser, length):
    """Members join, and each pays into three rounds of counts, of which the last stays open."""
    trustees, members = seat_trustees(folder, organiser), [Signer(crypto) for _ in range(length // 4)]
    inviter = Signer(crypto, InviteCode.parse(organiser.invite(len(members))).secret)
    with organiser.device.session() as session, session.ledger.together():
        for member in members:
            joining = Join(inviter.public, inviter.sign("join", session.state.community + member.public), "")
            session.ledger.append(sign_entry(member, session.state, 1, joining))
    for sequence in (2, 3, 4):
        words = open_round(organiser, trustees, [Block("counts", 1.0)], 2 * len(members))
        with organiser.device.session() as session, session.ledger.together():
            round = session.state.live_round(MAIN_TOPIC)
            for member in members:
                action, blob = masked_contribution(crypto, round, member.public, np.zeros(words, np.uint32))
                if sequence == 4:  # the blobs of the earlier rounds would be dropped
                    session.blobs.put(blob)
                session.ledger.append(sign_entry(member, session.state, sequence, action))
    organiser.sync()


def ledger():
    sizes = {}
    for length in (10_000, 100_000):
        with community() as (folder, organiser, _):
            fill_ledger(folder, organiser, length)
            times = sizes[f"{length:,} entries"] = {}
            for way, through in WAYS.items():
                with through(folder / way) as do:
                    times[way] = {
                        "a newcomer's join": timed(do, ways.join(organiser.invite())),
                        "sync, nothing new": usual_time(do, ways.sync()),
                        "status": usual_time(do, ways.STATUS),
                        "verify": timed(do, ways.VERIFY),
                    }
    show(sizes)


def time_crowd(through, count):
    with community() as (folder, organiser, host_usage), ExitStack() as stack:
        open_round(organiser, seat_trustees(folder, organiser), BLOCKS)
        calls = {"join": ways.join(organiser.invite(count)), "contribute": ways.sync(ready=True)}
        with ThreadPoolExecutor(count) as pool:
            members = [stack.enter_context(through(folder / str(member))) for member in range(count)]
            times = {
                f"all {name}": timed(list, pool.map(lambda do, call=call: do(call), members))
                for name, call in calls.items()
            }
        assert organiser.rounds()[-1].contributions == count
    print(f"{count} members at once: {host_usage['MB']:.0f} MB at the host")
    return times | {"the host's CPU": host_usage["CPU"]}


def crowd():
    """Each member verifies the ledger for itself. Through Python and HTTP, all share this process."""
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    show(
        {
            f"{count} members": {way: time_crowd(through, count) for way, through in WAYS.items()}
            for count in (20, 200)
        }
    )


if __name__ == "__main__":
    parts = {"round": rounds, "ledger": ledger, "crowd": crowd}
    for part in sys.argv[1:] or parts:
        parts[part]()
