"""The three ways to reach a node, and wall time through each."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import contextmanager
from typing import NamedTuple

import httpx

from likemind import Node
from likemind.cli.output import say, table
from likemind.web.serving import serving_page


class Call(NamedTuple):
    """One piece of work, as a function of the node, as a request and as a command."""

    function: Callable[[Node], object]
    request: dict
    command: list[str]


def get(path, **query):
    return {"method": "GET", "url": path, "params": query}


def post(path, **body):
    return {"method": "POST", "url": path, "json": body}


def join(invite):
    return Call(lambda node: node.join(invite), post("join", invite=invite), ["join", invite, "--yes"])


def sync(ready=False):
    return Call(lambda node: node.sync(ready), post("sync", ready=ready), ["sync", *["--ready"] * ready])


def recommend(method):
    return Call(
        lambda node: node.recommend(method=method),
        get("recommend", method=method),
        ["recommend", "--method", method],
    )


STATUS = Call(Node.status, get("status"), ["status"])
VERIFY = Call(Node.verify, post("verify"), ["verify"])


def command(home, *arguments):
    return [sys.executable, "-m", "likemind", "--home", str(home), *arguments]


def usage_of(process):
    """Waits for the process to end."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, process.args
    return usage


def run(home, *arguments):
    """Returns a bound on the command's megabytes, which Linux starts at this process's own."""
    return usage_of(subprocess.Popen(command(home, *arguments), stdout=subprocess.DEVNULL)).ru_maxrss / 1024


@contextmanager
def through_python(home):
    with Node.open(home) as node:
        yield lambda call: call.function(node)


@contextmanager
def through_http(home):
    with Node.open(home) as node, serving_page(node, 0) as access:
        headers = {"authorization": f"Bearer {access.token}"}
        with httpx.Client(base_url=f"{access.url}/api/", headers=headers, timeout=3_600) as client:
            client.get("community").raise_for_status()  # so that the server is up before anything is timed
            yield lambda call: client.request(**call.request).raise_for_status()


@contextmanager
def through_command(home):
    yield lambda call: run(home, *call.command)


WAYS = {"Python": through_python, "HTTP": through_http, "command": through_command}


def timed(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def usual_time(do, call):
    """The median for a call that can be repeated, after one to warm up."""
    do(call)
    times = []
    while len(times) < 3 or (sum(times) < 0.2 and len(times) < 21):
        times.append(timed(do, call))
    return statistics.median(times)


def show(sizes):
    """`sizes[size][way][work]` are seconds. A way that lacks some work leaves its cell empty."""
    columns = [(size, way, times) for size, ways in sizes.items() for way, times in ways.items()]
    headings = [f"{size}: {way}" if way == "Python" else way for size, way, _ in columns]
    rows = [[work, *(_milliseconds(times.get(work)) for *_, times in columns)] for work in columns[0][2]]
    say(*table(["Milliseconds", *headings], rows))


def _milliseconds(seconds):
    return "" if seconds is None else f"{1e3 * seconds:,.{int(seconds < 0.01)}f}"
