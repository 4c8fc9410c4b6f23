"""Wall time of each feature through Python, HTTP and the command line, on small and large made-up inputs.

python -m benchmarks.interfaces [member] [methods] [study]
"""

import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

import httpx
import numpy as np

from benchmarks.community import run, timed
from benchmarks.imports import films
from likemind import Node
from likemind.cli.output import say, table
from likemind.items.datasets import Dataset
from likemind.items.scale import Scale
from likemind.lab.demo.run import acts_for
from likemind.lab.demo.stage import Stage
from likemind.lab.planted import planted
from likemind.link.addresses import join_address, listen_on
from likemind.node.home import Servers
from likemind.node.methods import OPT_IN_METHODS
from likemind.node.serving import gateway
from likemind.web.serving import serving_page

# Items in the catalogue, members in the starter, and ratings of the member who is timed.
SIZES = {"small": (1_000, 500, 50), "large": (50_000, 20_000, 3_000)}


def made_up(members, items):
    profiles = planted(members=members, items=items, ratings_each=40).profiles
    described = list(films(items, np.random.default_rng(0)))
    return Dataset([str(member) for member in range(members)], described, profiles, None, Scale(1, 5))


def milliseconds(work, times):
    work()
    return f"{1e3 * statistics.median(timed(work) for _ in range(times)):,.1f}"


def through_each_interface(node, calls):
    """A call is its function, its HTTP method, path and arguments, and its command."""
    with serving_page(node, 0) as access:
        headers = {"authorization": f"Bearer {access.token}"}
        with httpx.Client(base_url=f"{access.url}/api/", headers=headers, timeout=600) as client:

            def request(method, path, options):
                client.request(method, path, **options).raise_for_status()

            return {
                name: [
                    milliseconds(function, 9),
                    milliseconds(partial(request, *http), 9),
                    milliseconds(partial(run, node.home.folder, *command), 3),
                ]
                for name, (function, http, command) in calls.items()
            }


def member_calls(node, export, item):
    def get(path, **query):
        return "GET", path, {"params": query}

    def post(path, **body):
        return "POST", path, {"json": body}

    word = item.title.split()[1]
    upload = "POST", "import", {"content": export.read_bytes(), "params": {"name": export.name}}
    return {
        "import again": (lambda: node.import_file(export), upload, ["import", str(export)]),
        "rate": (
            lambda: node.rate(item.label, 4),
            post("rate", item=item.label, rating=4),
            ["rate", item.label, "4"],
        ),
        "search": (lambda: node.search(word), get("search", text=word), ["search", word]),
        "match": (node.doubts, get("doubts"), ["match"]),
        "ratings": (node.ratings, get("ratings"), ["ratings"]),
        "recommend": (node.recommend, get("recommend"), ["recommend"]),
        "estimate": (
            lambda: node.estimate([item.id]),
            post("estimate", items=[item.id]),
            ["estimate", item.id],
        ),
        "similar": (lambda: node.similar(item.id), get("similar", item=item.id), ["similar", item.id]),
        "status": (node.status, get("status"), ["status"]),
        "sync, nothing new": (node.sync, post("sync"), ["sync"]),
        "verify": (node.verify, post("verify"), ["verify"]),
    }


def time_member(folder, items, starter_members, ratings):
    starter, export = made_up(starter_members, items), folder / "ratings.csv"
    rows = [
        f"2024-01-01,{item.title},{item.year},https://boxd.it/{n},{1 + n % 5}"
        for n, item in enumerate(starter.items[:ratings])
    ]
    export.write_text("\n".join(["Date,Name,Year,Letterboxd URI,Rating", *rows]))
    with (
        listen_on("127.0.0.1:0") as listener,
        Node.open(folder / "host") as host,
        Node.open(folder / "member") as node,
    ):
        once = {
            "create": timed(
                lambda: host.create("Club", listen=join_address(*listener.getsockname()), starter=starter)
            )
        }
        with gateway(host, listener):
            once |= {"join": timed(node.join, host.invite()), "first import": timed(node.import_file, export)}
            repeated = through_each_interface(node, member_calls(node, export, starter.items[1]))
    return {name: [f"{1e3 * seconds:,.0f}", "", ""] for name, seconds in once.items()} | repeated


def member():
    columns = []
    for size in SIZES.values():
        with tempfile.TemporaryDirectory() as folder:
            columns.append(time_member(Path(folder), *size))
    show(SIZES, columns)


def time_methods(folder, members, items):
    """The demo's own steps share and gather. The member who is timed then gets the shared copy as theirs."""
    acts = acts_for(OPT_IN_METHODS)
    stage, times = Stage(folder, made_up(members, items), 0, Servers(), lambda *progress: None), {}
    with stage.community({name: act.SETTINGS for name, act in acts.items()}):
        stage.run_rounds()
        with stage.visit(0) as node:
            node.home.commons_folder(node.commons.community).symlink_to(node.commons.folder)
        for name, act in acts.items():
            took_part = []
            seconds = timed(lambda act=act, took_part=took_part: took_part.extend(act.perform(stage)))
            times[f"{name}: all of a member's syncs"] = [f"{1e3 * seconds / len(took_part):,.0f}", "", ""]
            with stage.visit(0) as node:
                query = "GET", "recommend", {"params": {"method": name}}
                call = partial(node.recommend, method=name), query, ["recommend", "--method", name]
                times |= through_each_interface(node, {f"{name}: recommend": call})
            # So that the next method's time is its own.
            stage.each(took_part, "", lambda _, node, name=name: node.unshare(name))
    return times


def methods():
    sizes, columns = {"50 members": (50, 200), "150 members": (150, 2_000)}, []
    for size in sizes.values():
        with tempfile.TemporaryDirectory() as folder:
            columns.append(time_methods(Path(folder), *size))
    show(sizes, columns)


def study():
    for members in (1_000, 10_000):
        profiles = planted(members=members, items=2_000, ratings_each=50).profiles
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "ratings.csv"
            np.savetxt(
                path,
                np.c_[profiles.owners, profiles.items, profiles.stars],
                "%g",
                ",",
                header="user,item,rating",
                comments="",
            )
            seconds = {name: timed(run, folder, name, str(path)) for name in ("evaluate", "audit")}
        say(
            f"{len(profiles.items):,} ratings: "
            + ", ".join(f"{name} {s:.1f} s" for name, s in seconds.items())
        )


def show(sizes, columns):
    headings = [
        f"{size}: {way}" if way == "Python" else way
        for size in sizes
        for way in ("Python", "HTTP", "command")
    ]
    rows = [[name, *(cell for column in columns for cell in column[name])] for name in columns[0]]
    say(*table(["Milliseconds", *headings], rows))


if __name__ == "__main__":
    parts = {"member": member, "methods": methods, "study": study}
    for part in sys.argv[1:] or parts:
        parts[part]()
