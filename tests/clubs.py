"""Real communities for tests: `Club` in this process, `Terminal` in separate ones."""

import json
import re
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import pytest

from likemind import Item, Node
from likemind.adapters import crypto
from likemind.adapters.server import listen_on
from likemind.cli.output import worded
from likemind.methods import registry
from likemind.organiser.gateway import hosting
from likemind.protocol.fold import Fold
from likemind.protocol.invites import join_address
from likemind.protocol.state import MAIN_TOPIC

FOLD = Fold(crypto, registry.extensions())

FILMS = [Item(f"f{n}", f"Film {n}", 1980 + n) for n in range(20)]


class Clock:
    """Stands still until it is moved."""

    def __init__(self):
        self.now = float(int(time.time()))

    def __call__(self):
        return self.now

    def skip(self, seconds=0, days=0):
        self.now += seconds + days * 86400


class Club:
    """A host on loopback and its nodes. Nothing happens in the background: the test says who syncs."""

    def __init__(self, folder):
        self.folder, self.clock = folder, Clock()
        self._nodes, self._hosting = ExitStack(), ExitStack()
        self._homes = 0
        self.trustees = []

    def node(self, name=None, **options):
        self._homes += 1
        folder = self.folder / (name or f"home-{self._homes}")
        return self._nodes.enter_context(Node(folder, self.clock, **options))

    def found(self, seats=True, **charter):
        """With `seats`, every seat is filled and the first round is open for contributions."""
        listener = listen_on("127.0.0.1:0")
        self.organiser = self.node("organiser")
        charter = {"catalogue": FILMS, "min_batch": 3, **charter}
        self.organiser.create("Club", listen=join_address(*listener.getsockname()), **charter)
        self.start_host(listener)
        while seats and None in self.state.seats:
            self.trustees.append(self.join(trustee=True))
        for node in (self.organiser, *self.trustees):
            node.agree()
        self.settle()
        return self

    def start_host(self, listener=None):
        self._hosting.enter_context(hosting(self.organiser.device, listener))

    def stop_host(self):
        self._hosting.close()

    def join(self, ratings=(), *, trustee=False, node=None, **options):
        node = node or self.node()
        node.join(self.organiser.invite(trustee=trustee), **options)
        for item, stars in dict(ratings).items():
            node.rate(item, stars)
        return node

    def contributors(self, count=3, ratings=None):
        members = [self.join(ratings or {"f0": 5, f"f{n % 19 + 1}": 4}) for n in range(count)]
        for member in members:
            member.sync(ready=True)
        return members

    def settle(self):
        """The host and the trustees sync until none has anything left to do."""
        for _ in range(20):
            reports = [node.sync() for node in (self.organiser, *self.trustees)]
            if not any(report.done or report.new_entries for report in reports):
                return
        raise AssertionError("The community never settles.")

    def finish_round(self):
        round = self.round
        self.organiser.close_round()
        self.settle()
        return self.state.rounds[round.id]

    def next_round(self):
        """The open round is released, with whatever the organiser and the trustees must add to its batch."""
        for node in (self.organiser, *self.trustees):
            node.sync(ready=True)
        assert self.finish_round().phase == "released"

    @property
    def state(self):
        return self.organiser.device.public.replica.state

    @property
    def round(self):
        return self.state.live_round(MAIN_TOPIC)

    def close(self):
        self.stop_host()
        self._nodes.close()


class Terminal:
    """Runs `likemind --home HOME ...` as a user would."""

    def __init__(self, folder):
        self.folder = folder

    def command(self, home, *arguments):
        return [sys.executable, "-m", "likemind", "--home", str(self.folder / home), *map(str, arguments)]

    def attempt(self, home, *arguments, input=""):
        command = self.command(home, *arguments)
        return subprocess.run(command, input=input, capture_output=True, text=True, timeout=300)

    def run(self, home, *arguments, input=""):
        done = self.attempt(home, *arguments, input=input)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def json(self, home, *arguments):
        return json.loads(self.run(home, *arguments, "--json"))

    def error(self, home, *arguments):
        """The one line with which the command fails."""
        done = self.attempt(home, *arguments)
        assert done.returncode != 0, done.stdout
        [line] = done.stderr.splitlines()
        return line

    @contextmanager
    def serving(self, home, *arguments):
        """Yields the first line that `serve` prints, which it does once it is listening."""
        command = self.command(home, "serve", *arguments)
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                first = process.stdout.readline()
                assert first, "serve ended at once"
                yield first
            finally:
                process.terminate()
                process.communicate(timeout=120)


@contextmanager
def raises_on_the_command_line(kind, match):
    """As `pytest.raises`, with the cure in the words of the command line."""
    with pytest.raises(kind) as caught:
        yield
    assert re.search(match, worded(caught.value))


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return join_address(*probe.getsockname())


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.05)
    return result
