"""`serve`: the host's gateway, the methods' standing duties, and a sync every few seconds."""

import logging
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress

from msgspec.structs import replace

from likemind.adapters.native import serving_alone
from likemind.adapters.server import listen_on
from likemind.device.device import Calls, Device
from likemind.errors import BadInput, LikemindError, Parameter
from likemind.member.sync import SyncReport
from likemind.methods.registry import method_on, opt_in
from likemind.organiser.gateway import hosting
from likemind.secure_sum.voter import stored_votes

# Others wait for the host and the trustees, so those look more often.
HOST_SECONDS, TRUSTEE_SECONDS, MEMBER_SECONDS = 1.0, 3.0, 15.0
# After Ctrl-C. A sync may be waiting for a frozen host, and can safely be cut off anywhere.
SECONDS_TO_STOP = 1.0

log = logging.getLogger("likemind")


class Serving(Calls):
    def serve(
        self,
        listen: str | None = None,
        every: float | None = None,
        tell: Callable[[str], None] = lambda line: None,
    ) -> AbstractContextManager[str | None]:
        """Do this node's duties in the background until the block ends. A host yields its listening address.

        `listen` is remembered. `every` is the seconds between syncs, and `tell` hears what they did.
        """
        return _serving(self.device, listen, every, tell)


@contextmanager
def _serving(
    device: Device, listen: str | None, every: float | None, tell: Callable[[str], None]
) -> Iterator[str | None]:
    # A home that was opened on a full disk can only be read, which would go on after room was made.
    with device.home.database.transaction():
        pass
    with (
        serving_alone(device.home.folder / "serve.lock"),
        hosting(device, _listener(device, listen)) as address,
    ):
        # The thread has a node of its own, so that the caller's stays free.
        worker = type(device.node)(device.home.folder, device.clock, device.randomness)
        loop, stop, patience = _Loop(worker.device, every, tell, address is not None), threading.Event(), None
        thread = threading.Thread(target=loop.run, args=(stop,), name="likemind sync", daemon=True)
        thread.start()
        try:
            yield address
        except KeyboardInterrupt:
            patience = SECONDS_TO_STOP
            raise
        finally:
            stop.set()
            thread.join(patience)


def _listener(device: Device, listen: str | None) -> socket.socket | None:
    if not listen:
        return None
    if (hosted := device.home.joined.hosting) is None:
        raise BadInput(t"Only a host listens for members; leave out {Parameter('listen')}.")
    listener = listen_on(listen)
    device.home.change(hosting=replace(hosted, listen=listen))
    return listener


class _Loop:
    def __init__(
        self, device: Device, every: float | None, tell: Callable[[str], None], listening: bool
    ) -> None:
        self._device, self._every, self._tell, self._listening = device, every, tell, listening
        self._duties = ExitStack()
        self._served: object = None
        self._reported: list[str] = []

    def run(self, stop: threading.Event) -> None:
        with self._device.node, self._duties:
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
                    if problem not in self._reported:
                        self._tell(problem)
                self._reported = problems
                if self._rest(stop):
                    return

    def _rest(self, stop: threading.Event) -> bool:
        """Whether to stop. A vote cuts the rest short, since the other voters wait for this one."""
        if self._every:
            return stop.wait(self._every)
        for _ in range(round(self._pause() / HOST_SECONDS)):
            if stop.wait(HOST_SECONDS):
                return True
            with suppress(LikemindError):
                if stored_votes(self._device.home):
                    break
        return False

    def _sync(self) -> list[str]:
        if self._device.home.membership is None:
            return []
        report: SyncReport = self._device.node.sync()
        for note in report.done:
            self._tell(note)
        return report.problems

    def _keep_duties(self) -> list[str]:
        """Start them afresh when the member joins or leaves, or the methods in use change."""
        public = self._device.public
        allowed = opt_in(public.charter.methods) if public else []
        wanted = public and (public.community, [(name, self._device.consent(name)) for name in allowed])
        if wanted != self._served:
            self._duties.close()
            self._served = None
            # The home may have become a host since `serve` began.
            if not self._listening and (address := self._duties.enter_context(hosting(self._device))):
                self._tell(f"Listening for members on {address}.")
            for name in allowed:
                self._duties.enter_context(method_on(self._device, name).serving())
            self._served = wanted
        return []

    def _pause(self) -> float:
        try:
            with self._device.session() as session:
                if session.organises:
                    return HOST_SECONDS
                return TRUSTEE_SECONDS if session.key in session.state.seats else MEMBER_SECONDS
        except LikemindError:
            return HOST_SECONDS
