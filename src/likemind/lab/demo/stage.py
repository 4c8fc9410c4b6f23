"""A real host, three trustees and a home for every member. Members share one verified copy of the ledger."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from queue import SimpleQueue

from likemind.community.charter import DEFAULT_MIN_BATCH, Settings
from likemind.community.rounds import MODEL
from likemind.errors import Untrustworthy
from likemind.items.datasets import Dataset
from likemind.items.entry import Entry
from likemind.items.item import DEFAULT_KIND, KINDS
from likemind.lab.demo.hasty import HastyNode
from likemind.link.addresses import join_address, listen_on
from likemind.node.home import Servers
from likemind.node.node import Node
from likemind.node.servers import unpin_all
from likemind.node.serving import gateway
from likemind.roles.commons import Commons

AT_ONCE = 4

Act = Callable[[int, Node], object]
# Hears a label, how many steps of it are done, and how many there are.
Progress = Callable[[str, int, int], None]


class Stage:
    """`featured` is the member whom the demo shows."""

    def __init__(
        self, folder: Path, dataset: Dataset, featured: int, servers: Servers, progress: Progress
    ) -> None:
        self.dataset, self.members, self.featured = dataset, dataset.profiles.members, featured
        self._folder, self._servers, self._progress = folder, servers, progress
        self._skipped = 0.0
        # Several handles on the one shared copy, because a handle serves one thread at a time.
        self._shared: list[Commons] = []
        self.organiser = Node(folder / "organiser", self.clock)
        self.trustees: list[Node] = []

    def clock(self) -> float:
        return time.time() + self._skipped

    def skip(self, seconds: float) -> None:
        self._skipped += seconds

    def track[T](self, steps: Collection[T], label: str) -> Iterable[T]:
        for done, step in enumerate(steps):
            self._progress(label, done, len(steps))
            yield step
        self._progress(label, len(steps), len(steps))

    def home(self, member: int) -> Path:
        return self._folder / f"member-{member}"

    def visit(self, member: int) -> Node:
        """Close it afterwards: thousands of open homes would run out of file handles."""
        return Node(self.home(member), self.clock, commons=self._shared[0])

    def each(self, members: Collection[int], label: str, act: Act) -> None:
        """Returns when all have acted, and what they posted is final."""
        unfinished = self._visit_all(members, label, act)
        while unfinished:
            # Only the last one waits. What the others sent before is then final too.
            with self.visit(unfinished[-1]) as node, node.party() as party:
                party.deliver()
            unfinished = self._visit_all(unfinished, None, lambda _, node: node.sync())

    def settle(self) -> None:
        """The host and the trustees sync until none has anything left to do."""
        busy = True
        while busy:
            nodes = self.organiser, *self.trustees
            # On a chain they act at once, and so share each wait for a block.
            with ThreadPoolExecutor(len(nodes) if self._servers.ledger else 1) as pool:
                reports = list(pool.map(Node.sync, nodes))
            if problems := [problem for report in reports for problem in report.problems]:
                raise Untrustworthy(problems[0])
            busy = any(report.done or report.new_entries for report in reports)

    @contextmanager
    def community(self, allow: dict[str, Settings]) -> Iterator[None]:
        """Found the community, and bring in every member with their ratings."""
        with ExitStack() as stack:
            stack.enter_context(self.organiser)
            listener = stack.enter_context(listen_on("127.0.0.1:0"))
            community = bytes.fromhex(
                self.organiser.create(
                    "Demo club",
                    listen=join_address(*listener.getsockname()),
                    catalogue=self.dataset.items,
                    kind=self.dataset.items[0].kind if self.dataset.items[0].kind in KINDS else DEFAULT_KIND,
                    scale=self.dataset.scale,
                    min_batch=min(DEFAULT_MIN_BATCH, self.members),
                    allow=allow,
                    ledger=self._servers.ledger,
                    ipfs=self._servers.ipfs,
                    confirmations=0 if self._servers.ledger else None,
                )
            )
            stack.enter_context(gateway(self.organiser, listener))
            for _ in range(AT_ONCE):
                self._shared.append(stack.enter_context(closing(Commons(self._folder / "shared", community))))
            self._join_members()
            for seat in (2, 3):
                trustee = stack.enter_context(Node(self._folder / f"trustee-{seat}", self.clock))
                self._join(trustee, self.organiser.invite(trustee=True))
                self.trustees.append(trustee)
            if self._servers.ipfs:
                stack.callback(self._unpin_all)
            self.settle()
            yield

    def run_rounds(self) -> None:
        """Every member contributes, until a round completes the first model."""
        while True:
            with self.organiser.party() as party:
                round = party.state.live_round(MODEL)
            if round is None:
                raise Untrustworthy("A round's sum was set aside; run the demo again.")
            blocks = ", ".join(block.kind for block in round.layout.blocks)
            self._read_ledger()
            self.each(
                range(self.members), f"Round {round.number} ({blocks})", lambda _, node: node.sync(ready=True)
            )
            for step in self.track([self.organiser.close_round, self.settle], "Trustees add their noise"):
                step()
            if not round.layout.preliminary:
                break
        self._read_ledger()

    def _visit_all(self, members: Collection[int], label: str | None, act: Act) -> list[int]:
        """A few at a time, so that one works while another waits. Returns those who have not finished."""
        idle: SimpleQueue[Commons] = SimpleQueue()
        for commons in self._shared:
            idle.put(commons)

        def visit(member: int) -> list[int]:
            commons = idle.get()
            try:
                with HastyNode(self.home(member), self.clock, commons=commons) as node:
                    act(member, node)
                    return [member] if node.unfinished else []
            finally:
                idle.put(commons)

        pool = ThreadPoolExecutor(AT_ONCE)
        try:
            visits = [pool.submit(visit, member) for member in members]
            return [m for each in (self.track(visits, label) if label else visits) for m in each.result()]
        finally:
            pool.shutdown(cancel_futures=True)

    def _unpin_all(self) -> None:
        """These homes are about to be deleted, and nobody else could take their pins off."""

        def unpin(node: Node) -> None:
            if commons := node.commons:
                unpin_all(node.home.joined, commons)

        for node in (self.organiser, *self.trustees):
            unpin(node)
        self._visit_all(range(self.members), None, lambda _, node: unpin(node))

    def _read_ledger(self) -> None:
        """Only reading: a sync would also pay into the open round."""
        with self.visit(self.featured) as node, node.party() as party:
            party.follow()
            party.read()

    def _join(self, node: Node, invite: str) -> None:
        node.join(invite, ledger=self._servers.ledger, ipfs=self._servers.ipfs)

    def _join_members(self) -> None:
        invite, items = self.organiser.invite(self.members), self.dataset.items

        def join(member: int, node: Node) -> None:
            own = self.dataset.profiles.rows([member])
            ratings = zip(own.items.tolist(), own.stars.tolist(), strict=True)
            self._join(node, invite)
            node.library.record([Entry(items[item], stars) for item, stars in ratings], self.clock())

        self.each(range(self.members), "Members join", join)
