"""Wall time of each feature through Python, HTTP and the command line, on small and large made-up inputs.

python -m benchmarks.interfaces [member] [study]
"""

import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks import ways
from benchmarks.made_up import made_up, save
from benchmarks.ways import WAYS, Call, get, post, run, show, timed, usual_time
from likemind import Node
from likemind.adapters.server import listen_on
from likemind.lab.audit import audit
from likemind.lab.evaluation import evaluate
from likemind.organiser.gateway import hosting
from likemind.protocol.invites import join_address

# Items in the catalogue, members in the starter, and ratings of the member who is timed.
SIZES = {"small": (1_000, 500, 50), "large": (50_000, 20_000, 3_000)}
FRESH_HOMES = 3


def write_export(path, items):
    """As Letterboxd's, which has no ids to match by. Every tenth title lacks a letter."""
    rows = [
        f"2024-01-01,{item.title[: -1 if n % 10 == 9 else None]},{item.year},https://boxd.it/{n},{1 + n % 5}"
        for n, item in enumerate(items)
    ]
    path.write_text("\n".join(["Date,Name,Year,Letterboxd URI,Rating", *rows]))
    return Call(
        lambda node: node.import_file(path),
        {"method": "POST", "url": "import", "content": path.read_bytes(), "params": {"name": path.name}},
        ["import", str(path)],
    )


def daily_calls(item):
    word = item.title.split()[1]
    return {
        "rate": Call(
            lambda node: node.rate(item.label, 4),
            post("rate", item=item.label, rating=4),
            ["rate", item.label, "4"],
        ),
        "search": Call(lambda node: node.search(word), get("search", text=word), ["search", word]),
        "match": Call(Node.doubts, get("doubts"), ["match"]),
        "ratings": Call(Node.ratings, get("ratings"), ["ratings"]),
        "recommend": Call(Node.recommend, get("recommend"), ["recommend"]),
        "estimate": Call(
            lambda node: node.estimate([item.label]),
            post("estimate", items=[item.label]),
            ["estimate", item.label],
        ),
        "similar": Call(
            lambda node: node.similar(item.label), get("similar", item=item.label), ["similar", item.label]
        ),
        "status": ways.STATUS,
        "sync, nothing new": ways.sync(),
        "verify": ways.VERIFY,
    }


def time_in_fresh_homes(through, folder, calls):
    """Median times for calls that a home makes once, in this order. Returns the last home too."""
    times = {name: [] for name in calls}
    for _ in range(FRESH_HOMES):
        with through(home := tempfile.mkdtemp(dir=folder)) as do:
            for name, call in calls.items():
                times[name].append(timed(do, call))
    return {name: statistics.median(each) for name, each in times.items()}, home


def time_member(folder, items, starter_members, ratings):
    data = made_up(starter_members, items)
    starter = save(folder / "starter", data.items, data.profiles)
    importing = write_export(folder / "ratings.csv", data.items[:ratings])
    creating = Call(
        lambda node: node.create("Club", starter=starter),
        post("create", name="Club", starter=starter),
        ["create", "Club", "--starter", starter],
    )
    times = {}
    with listen_on("127.0.0.1:0") as listener, Node.open(folder / "host") as host:
        host.create("Club", listen=join_address(*listener.getsockname()), starter=starter)
        with hosting(host.device, listener):
            for way, through in WAYS.items():
                created, _ = time_in_fresh_homes(through, folder, {"create": creating})
                first = {"join": ways.join(host.invite(FRESH_HOMES)), "first import": importing}
                begun, home = time_in_fresh_homes(through, folder, first)
                with through(home) as do:
                    calls = {"import again": importing, **daily_calls(data.items[1])}
                    times[way] = (
                        created | begun | {name: usual_time(do, each) for name, each in calls.items()}
                    )
    return times


def member():
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        folders = zip(SIZES, (small, large), strict=True)
        show({size: time_member(Path(folder), *SIZES[size]) for size, folder in folders})


def study():
    """Every method and baseline. The local API is a member's, and has neither of these."""
    sizes, functions = {}, {"evaluate": evaluate, "audit": audit}
    for members in (1_000, 10_000):
        data = made_up(members, 2_000, ratings_each=50)
        with tempfile.TemporaryDirectory() as folder:
            path = save(Path(folder), data.items, data.profiles)
            sizes[f"{len(data.profiles.items):,} ratings"] = {
                "Python": {name: timed(function, path) for name, function in functions.items()},
                "command": {name: timed(run, folder, name, path) for name in functions},
            }
    show(sizes)


if __name__ == "__main__":
    parts = {"member": member, "study": study}
    for part in sys.argv[1:] or parts:
        parts[part]()
