"""A real host, three trustees and a home for every member. Members share one verified copy of the ledger."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from queue import SimpleQueue

from msgspec.structs import replace

from likemind.adapters.native import Native
from likemind.adapters.server import listen_on
from likemind.catalogue.formats import Mention
from likemind.catalogue.formats.datasets import Dataset
from likemind.catalogue.item import DEFAULT_KIND, KINDS
from likemind.device.home import Membership, Servers
from likemind.device.ports import Ledger
from likemind.device.public_state import PublicState
from likemind.device.replica import Replica
from likemind.errors import NotFinal, Untrustworthy
from likemind.node import Node
from likemind.organiser.gateway import hosting
from likemind.protocol.charter import Settings
from likemind.protocol.invites import join_address
from likemind.protocol.state import MAIN_TOPIC
from likemind.secure_sum.scheduler import GOOD_BATCH, QUIET_SECONDS

AT_ONCE = 4
MOST_IN_AN_OPT_IN_METHOD = 1_000

Act = Callable[[int, Node], object]
# Hears a label, how many steps of it are done, and how many there are.
Progress = Callable[[str, int, int], None]


class Unwatched(Native):
    """For simulated members, whom no host is timing."""

    def sleep(self, seconds: float) -> None:
        pass


class _Impatient(Unwatched):
    """On a chain, members do not wait for a block each. They send, and come back when all have."""

    def own_ledger(self, membership: Membership, verified: Replica | None = None) -> Ledger:
        return super().own_ledger(
            replace(membership, servers=replace(membership.servers, patience=0)), verified
        )


class Stage:
    """`featured` is the member whom the demo shows."""

    def __init__(
        self, folder: Path, dataset: Dataset, featured: int, servers: Servers, progress: Progress
    ) -> None:
        self.dataset, self.members, self.featured = dataset, dataset.profiles.members, featured
        self._folder, self._servers, self._progress = folder, servers, progress
        self._skipped = 0.0
        # Several handles on the one shared copy, because a handle serves one thread at a time.
        self._shared: list[PublicState] = []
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
        return Node(self.home(member), self.clock, platform=Unwatched(), public=self._shared[0])

    def cast(self, most: int | None = None) -> list[int]:
        """The featured member first."""
        return sorted(range(self.members), key=lambda member: member != self.featured)[:most]

    def take_part(self, method: str, steps: Sequence[str]) -> list[int]:
        """Members turn the method on, then sync once for each of its steps."""

        def turn_on(member: int, node: Node) -> None:
            node.share(method)
            node.sync()

        members = self.cast(MOST_IN_AN_OPT_IN_METHOD)
        self.settle()
        self._read_ledger()
        self.each(members, f"{method}: members turn it on", turn_on)
        for step in steps:
            self.skip(QUIET_SECONDS + 1)
            self.settle()
            self.each(members, f"{method}: members {step}", lambda _, node: node.sync())
        return members

    def each(self, members: Collection[int], label: str, act: Act) -> None:
        """`act` is called again for a member until what they posted is final."""
        unfinished = self._visit_all(members, label, act)
        while unfinished:
            # Only the last one waits. What the others sent before is then final too.
            with self.visit(unfinished[-1]) as node, node.device.session() as session:
                session.deliver()
            unfinished = self._visit_all(unfinished, None, act)

    def settle(self) -> None:
        """The host and the trustees sync until none has anything left to do."""
        busy = True
        while busy:
            nodes = self.organiser, *self.trustees
            # On a chain they act at once, and so share each wait for a block.
            with ThreadPoolExecutor(len(nodes) if self._servers.ledger else 1) as pool:
                reports = list(pool.map(lambda node: node.sync(), nodes))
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
                    min_batch=min(GOOD_BATCH, self.members),
                    allow=allow,
                    ledger=self._servers.ledger,
                    ipfs=self._servers.ipfs,
                    confirmations=0 if self._servers.ledger else None,
                )
            )
            stack.enter_context(hosting(self.organiser.device, listener))
            for _ in range(AT_ONCE):
                self._shared.append(
                    stack.enter_context(
                        closing(PublicState(self._folder / "shared", community, self.organiser.device.fold))
                    )
                )
            for seat in (2, 3):
                trustee = stack.enter_context(Node(self._folder / f"trustee-{seat}", self.clock))
                self._join(trustee, self.organiser.invite(trustee=True))
                self.trustees.append(trustee)
            self._join_members()
            if self._servers.ipfs:
                stack.callback(self._unpin_all)
            self.settle()
            yield

    def run_rounds(self) -> None:
        """Every member contributes, until a round completes the first model."""
        while True:
            with self.organiser.device.session() as session:
                round = session.state.live_round(MAIN_TOPIC)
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
        idle: SimpleQueue[PublicState] = SimpleQueue()
        for public in self._shared:
            idle.put(public)

        def visit(member: int) -> list[int]:
            public = idle.get()
            try:
                with Node(self.home(member), self.clock, platform=_Impatient(), public=public) as node:
                    act(member, node)
                return []
            except NotFinal:
                return [member]
            finally:
                idle.put(public)

        pool = ThreadPoolExecutor(AT_ONCE)
        try:
            visits = [pool.submit(visit, member) for member in members]
            return [m for each in (self.track(visits, label) if label else visits) for m in each.result()]
        finally:
            pool.shutdown(cancel_futures=True)

    def _unpin_all(self) -> None:
        """These homes are about to be deleted, and nobody else could take their pins off."""
        for node in (self.organiser, *self.trustees):
            node.device.unpin_all()
        self._visit_all(range(self.members), None, lambda _, node: node.device.unpin_all())

    def _read_ledger(self) -> None:
        """Only reading: a sync would also pay into the open round."""
        with self.visit(self.featured) as node, node.device.session() as session:
            session.follow()
            session.read()

    def _join(self, node: Node, invite: str) -> None:
        node.join(invite, ledger=self._servers.ledger, ipfs=self._servers.ipfs)

    def _join_members(self) -> None:
        invite, items = self.organiser.invite(self.members), self.dataset.items

        def join(member: int, node: Node) -> None:
            own = self.dataset.profiles.rows([member])
            ratings = zip(own.items.tolist(), own.stars.tolist(), strict=True)
            self._join(node, invite)
            node.device.library.record([Mention(items[item], stars) for item, stars in ratings], self.clock())

        self.each(range(self.members), "Members join", join)
