"""How a community scales, over real TLS, with the host and each trustee in a process of its own.

python benchmarks/community.py [round] [ledger] [crowd]
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from likemind import Item, Node
from likemind.community.cataloguing import SettleProposals
from likemind.community.entries import sign_entry
from likemind.community.rounds import MODEL, AbandonRound, OpenRound
from likemind.lab.planted import planted
from likemind.link.addresses import join_address, listen_on
from likemind.privacy.layout import Block, Layout
from likemind.roles.commons import Commons

ITEMS, HEAD = 2_000, 480


def command(home, *arguments):
    return [sys.executable, "-m", "likemind", "--home", str(home), *arguments]


def timed(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def peak_megabytes(process):
    """Waits for the process to end. Linux counts in kilobytes."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, process.args
    return usage.ru_maxrss / 1024


def run(home, *arguments):
    return peak_megabytes(subprocess.Popen(command(home, *arguments), stdout=subprocess.DEVNULL))


@contextmanager
def community():
    """Yields a folder, its organiser, and a list that gains the host's peak memory at the end."""
    with tempfile.TemporaryDirectory() as name, Node.open(Path(name) / "host") as organiser:
        with listen_on("127.0.0.1:0") as probe:
            address = join_address(*probe.getsockname())
        organiser.create(
            "Benchmark", listen=address, catalogue=[Item(f"i{n}") for n in range(ITEMS)], take_seat=False
        )
        # The benchmark opens and closes the rounds, so the host's own steps are far apart.
        host = subprocess.Popen(
            command(organiser.home.folder, "serve", "--every", "86400"), stdout=subprocess.PIPE
        )
        host.stdout.readline()
        memory = []
        try:
            yield Path(name), organiser, memory
        finally:
            host.terminate()
            memory.append(peak_megabytes(host))


def open_round(folder, organiser):
    """Seats three trustees and opens a round whose layout is the same for any number of members."""
    trustees = [folder / f"trustee-{seat}" for seat in range(3)]
    for trustee in trustees:
        run(trustee, "join", organiser.invite(trustee=True), "--yes")
    blocks = [Block("counts", 0.1), Block("sums", 0.1), Block("pairs", 0.8, tuple(range(HEAD)))]
    with organiser.party() as party:
        charter = party.state.charter
        if round := party.state.live_round(MODEL):
            party.post(AbandonRound(round.id))
        layout = Layout.scaled(blocks, 0.8, ITEMS, 10_000, charter.privacy, 3)
        party.post(OpenRound(MODEL, layout, charter.privacy, charter.min_batch, party.state.trustees))
    for trustee in trustees:
        run(trustee, "sync")
    return trustees, layout.length


def whole_round(count):
    """Members come one by one, and share one verified copy of the ledger."""
    profiles = planted(members=count, items=ITEMS, ratings_each=20).profiles
    with community() as (folder, organiser, host_memory):
        invite = organiser.invite(count)
        with closing(Commons(folder / "shared", organiser.home.joined.community)) as shared:
            for member in range(count):
                own = profiles.rows([member])
                with Node(folder / str(member), commons=shared) as node:
                    node.join(invite)
                    with node.library.transaction():
                        for item, stars in zip(own.items, own.stars.tolist(), strict=True):
                            node.rate(f"i{item}", stars)
            trustees, length = open_round(folder, organiser)
            began = time.perf_counter()
            for member in range(count):
                with Node(folder / str(member), commons=shared) as node:
                    node.sync(ready=True)
        contributed = time.perf_counter()
        organiser.close_round()
        memory = max(run(trustee, "sync") for trustee in trustees + trustees[:2])
        organising = run(organiser.home.folder, "sync")
        ended = time.perf_counter()
        assert organiser.status().rounds_in_model == 1
    print(
        f"A round of {count:,} members and {length:,} words: {ended - began:.1f} s, "
        f"of which {ended - contributed:.1f} s after closing; "
        f"at most {max(organising, *host_memory):.0f} MB at the host and {memory:.0f} MB at a trustee"
    )
    return ended - began


def rounds():
    small, large = whole_round(500), whole_round(5_000)
    print(f"Ten times the members take {large / small:.1f} times as long")


def ledger():
    for length in (10_000, 100_000):
        with community() as (folder, organiser, _):
            with organiser.party() as party:
                for sequence in range(100, 100 + length):
                    party.ledger.append(sign_entry(party.signer, party.state, sequence, SettleProposals(())))
            invite, home = organiser.invite(), folder / "newcomer"
            steps = {"join": ("join", invite, "--yes"), "sync": ("sync",), "verify": ("verify",)}
            seconds = {name: timed(run, home, *arguments) for name, arguments in steps.items()}
            with Node.open(home) as node:
                node.sync()
                seconds["Node.sync"] = statistics.median(timed(node.sync) for _ in range(21))
        print(
            f"A ledger of {length:,} entries: "
            + ", ".join(f"{name} {s:.3f} s" for name, s in seconds.items())
        )


def crowd(count=200):
    """Each member verifies the ledger for itself, in threads that share this one process."""
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    with community() as (folder, organiser, memory):
        open_round(folder, organiser)
        invite = organiser.invite(count)
        nodes = [Node.open(folder / str(member)) for member in range(count)]
        seconds = {}
        steps = {"join": lambda node: node.join(invite), "contribute": lambda node: node.sync(ready=True)}
        with ThreadPoolExecutor(count) as pool:
            for name, step in steps.items():
                seconds[name] = round(timed(list, pool.map(step, nodes)), 1)
        assert organiser.rounds()[-1].contributions == count
        for node in nodes:
            node.close()
    print(f"{count} members at once, in seconds: {json.dumps(seconds)}; {memory[0]:.0f} MB at the host")


if __name__ == "__main__":
    parts = {"round": rounds, "ledger": ledger, "crowd": crowd}
    for part in sys.argv[1:] or parts:
        parts[part]()
