"""Wall time of each method's syncs and picks, through Python, HTTP and the command line.

python -m benchmarks.methods [METHOD ...]

The demo's steps drive a community with the default settings. A few of its members, who verify the ledger for
themselves, take each step alone and through one of the three ways.
"""

import statistics
import sys
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from benchmarks import ways
from benchmarks.made_up import made_up
from benchmarks.ways import WAYS, show, timed, usual_time
from likemind import Node
from likemind.device.home import Servers
from likemind.lab.demo.stage import Stage
from likemind.methods.neighbours import demo
from likemind.methods.registry import method_class, method_on, opt_in

# Members and items.
SIZES = {"small": (60, 500), "large": (600, 5_000)}
TIMED_FOR_EACH_WAY = 3


class TimedMember(Node):
    """Its syncs go through `do`, and add to `seconds`."""

    def __init__(self, home, way, do):
        super().__init__(home)
        self.way, self.do, self.seconds = way, do, 0.0

    def sync(self, ready=False, address=None):
        self.seconds += timed(self.do, ways.sync(ready))


class TimingStage(Stage):
    def __init__(self, folder, dataset, stack):
        super().__init__(folder, dataset, 0, Servers(), lambda *progress: None)
        self.times, self.timed = {way: {} for way in WAYS}, {}
        # The last members, since the first ones are the overlay's relays.
        for member, way in enumerate(list(WAYS) * TIMED_FOR_EACH_WAY, self.members - 3 * TIMED_FOR_EACH_WAY):
            do = stack.enter_context(WAYS[way](self.home(member)))
            self.timed[member] = stack.enter_context(TimedMember(self.home(member), way, do))

    def each(self, members, label, act):
        super().each([member for member in members if member not in self.timed], label, act)
        for member in self.timed.keys() & members:
            act(member, self.timed[member])

    def sync_all(self):
        self.each(range(self.members), "", lambda _, node: node.sync())

    def record(self, work, measure):
        times = defaultdict(list)
        for member in self.timed.values():
            times[member.way].append(measure(member))
        for way, each in times.items():
            self.times[way][work] = statistics.median(each)

    def record_syncs(self, work, step):
        before = {member: member.seconds for member in self.timed.values()}
        step()
        self.record(work, lambda member: member.seconds - before[member])

    def record_use(self, method):
        self.record(f"{method}: recommend", lambda member: usual_time(member.do, ways.recommend(method)))
        self.record(f"{method}: sync, nothing new", lambda member: usual_time(member.do, ways.sync()))


def time_neighbours(stage):
    """The timed members only sync, as most do. Relays hold their records back, so each reads the relays'."""

    def take_part():
        stage.each(stage.timed, "", lambda _, node: (node.share("neighbours"), node.sync()))
        stage.organiser.sync()
        for relay in relays.values():
            relay.sync()
        stage.each(stage.timed, "", lambda _, node: node.sync())

    with demo.relaying(stage, lambda node: method_on(node.device, "neighbours").duties) as relays:
        # A small community's settings have just been amended, and consent is to the settings last seen.
        stage.each(stage.timed, "", lambda _, node: node.sync())
        stage.record_syncs("neighbours: syncs to the first picks", take_part)
        stage.record_use("neighbours")
        for relay in relays.values():
            relay.unshare("neighbours")
    with method_on(stage.organiser.device, "neighbours").duties.standing(in_background=False):
        stage.organiser.sync()
        stage.record("neighbours: sync, no relay online", lambda member: usual_time(member.do, ways.sync()))


def time_methods(folder, members, items, methods):
    with ExitStack() as stack:
        stage = TimingStage(folder, made_up(members, items), stack)
        stack.enter_context(stage.community({name: {} for name in methods}))
        stage.record_syncs("model: syncs to the first picks", lambda: (stage.run_rounds(), stage.sync_all()))
        stage.record_use("model")
        for act in sorted(map(method_class, methods), key=lambda method: method.last_in_demo):
            name = act.name
            if name == "neighbours":
                time_neighbours(stage)
            else:
                stage.record_syncs(f"{name}: syncs to the first picks", lambda act=act: act.perform(stage))
                stage.sync_all()
                stage.record_use(name)
                # So that the next method's time is its own.
                stage.each(range(members), "", lambda _, node, name=name: (node.unshare(name), node.sync()))
                stage.sync_all()
    return stage.times


if __name__ == "__main__":
    sizes = {}
    for size, (members, items) in SIZES.items():
        with tempfile.TemporaryDirectory() as folder:
            sizes[size] = time_methods(Path(folder), members, items, sys.argv[1:] or opt_in())
    show(sizes)
