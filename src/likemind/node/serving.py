"""`serve`: the host's gateway, the methods' standing duties, and a sync every few seconds."""

import logging
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import TYPE_CHECKING

from likemind.errors import LikemindError
from likemind.node.backends import host_ports
from likemind.node.base import NodeBase
from likemind.node.methods import OPT_IN_METHODS

if TYPE_CHECKING:
    from likemind.node.syncing import Syncing

# Others wait for the host and the trustees, so those look more often.
HOST_SECONDS, TRUSTEE_SECONDS, MEMBER_SECONDS = 1.0, 3.0, 15.0

log = logging.getLogger("likemind")


def gateway(node: NodeBase, listener: socket.socket | None = None) -> AbstractContextManager[str | None]:
    """Answer members, if this node is a host, without doing its other duties."""
    if (membership := node.home.membership) is None:
        return nullcontext()
    return host_ports(membership, node.commons_of(membership.community), node.clock, listener)


@contextmanager
def syncing_in_background(
    node: Syncing, every: float | None, tell: Callable[[str], None], listening: bool
) -> Iterator[None]:
    """`node` is this thread's own, so that the caller's stays free."""
    stop = threading.Event()
    thread = threading.Thread(
        target=_Loop(node, every, tell, listening).run, args=(stop,), name="likemind sync", daemon=True
    )
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


class _Loop:
    def __init__(
        self, node: Syncing, every: float | None, tell: Callable[[str], None], listening: bool
    ) -> None:
        self._node, self._every, self._tell, self._listening = node, every, tell, listening
        self._duties = ExitStack()
        self._served: object = None
        self._told: list[str] = []

    def run(self, stop: threading.Event) -> None:
        with self._duties:
            while True:
                problems: list[str] = []
                for step in (self._keep_duties, self._sync):
                    try:
                        problems += step()
                    except LikemindError as error:
                        problems.append(str(error))
                    except Exception:
                        # Members depend on a host that stays up.
                        log.exception("A step failed, and will be tried again.")
                for problem in problems:
                    if problem not in self._told:
                        self._tell(problem)
                self._told = problems
                if stop.wait(self._every or self._pause()):
                    return

    def _sync(self) -> list[str]:
        if self._node.home.membership is None:
            return []
        report = self._node.sync()
        for note in report.done:
            self._tell(note)
        return report.problems

    def _keep_duties(self) -> list[str]:
        """Start them afresh when the member joins or leaves, or the methods in use change."""
        commons = self._node.commons
        allowed = [name for name in commons.charter.methods if name in OPT_IN_METHODS] if commons else []
        wanted = commons and (commons.community, [(name, self._node.consent(name)) for name in allowed])
        if wanted != self._served:
            self._duties.close()
            self._served = None
            # The home may have become a host since `serve` began.
            if not self._listening and (address := self._duties.enter_context(gateway(self._node))):
                self._tell(f"Listening for members on {address}.")
            for name in allowed:
                self._duties.enter_context(self._node.method(name).serving())
            self._served = wanted
        return []

    def _pause(self) -> float:
        try:
            with self._node.party() as party:
                if party.organises:
                    return HOST_SECONDS
                return TRUSTEE_SECONDS if party.key in party.state.seats else MEMBER_SECONDS
        except LikemindError:
            return HOST_SECONDS
