"""The host's HTTPS face. It answers members and holders of a good invite, and nobody else."""

import re
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from hashlib import sha256
from typing import Annotated

from msgspec import Meta
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from likemind import limits
from likemind.adapters import crypto
from likemind.adapters.files import FileBlobs
from likemind.adapters.server import listen_on, running
from likemind.device import proxied, remote_host
from likemind.device.device import Device
from likemind.device.ports import Ledger, Offer
from likemind.device.recovery import take_offer
from likemind.device.replica import EmbeddedLedger, Replica
from likemind.errors import LikemindError, Missing, Refused, StorageFailed, Unreachable, Untrustworthy
from likemind.protocol.charter import FORMAT_VERSION, needs_upgrade
from likemind.protocol.membership import usable_invitation
from likemind.protocol.state import State
from likemind.protocol.wire import Cid, decode, encode

Entries = Annotated[list[bytes], Meta(max_length=limits.ENTRIES_IN_A_REQUEST)]
Cids = Annotated[list[Cid], Meta(max_length=limits.BLOBS_FETCHED_AT_ONCE)]
STATUSES: dict[type, int] = {Refused: 403, Missing: 404, proxied.Stale: proxied.STALE}
# Any origin may ask, since members choose their app. Only a signature lets a request in, never a cookie.
REPLY_HEADERS = {
    proxied.FORMAT_HEADER: str(FORMAT_VERSION),
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Expose-Headers": proxied.FORMAT_HEADER,
    "Cache-Control": "no-store",
    # The app may share this origin, and a member chooses what a blob holds.
    "Content-Security-Policy": "sandbox",
    "X-Content-Type-Options": "nosniff",
}
PREFLIGHT_HEADERS = {
    "Access-Control-Allow-Headers": f"{proxied.SIGNATURE_HEADER}, {proxied.FORMAT_HEADER}",
    "Access-Control-Max-Age": str(limits.DAY),
}


class _BlobResponse(FileResponse):
    chunk_size = limits.MIB


class Gateway:
    """Serves whichever of the two ports is embedded. `state` gives the community as it is now."""

    def __init__(
        self,
        state: Callable[[], State],
        ledger: Ledger | None,
        blobs: FileBlobs | None,
        pin: bytes,
        clock: Callable[[], float],
        original: Replica | None = None,
    ) -> None:
        self._state, self._pin, self._clock = state, pin, clock
        self._arriving: dict[bytes, int] = {}
        self._challenges = proxied.Challenges(crypto, clock)

        async def challenge(request: Request) -> Response:
            return PlainTextResponse(self._challenges.current(), proxied.CHALLENGED)

        app = Starlette(
            routes=[
                Route(proxied.CHALLENGE_PATH, challenge),
                *(self._ledger_routes(ledger) if ledger else ()),
                *(self._blob_routes(blobs) if blobs else ()),
                *(self._recovery_routes(original, blobs) if original else ()),
            ],
            exception_handlers={LikemindError: _explain, ClientDisconnect: _explain},
        )
        self.app = _open_to_browsers(app)

    def _ledger_routes(self, ledger: Ledger) -> list[Route]:
        async def read(request: Request) -> Response:
            caller = self._state().members.get(self._caller(request, for_entries=True))
            if not re.fullmatch("[0-9]{1,12}", start := request.path_params["start"]):
                raise Refused("That is no place in the ledger.")
            page = ledger.read(int(start))
            # A former trustee sees the ledger only as far as their own removal.
            return Response(
                encode(page[: max(0, caller.removed - int(start))] if caller and caller.removed else page)
            )

        async def append(request: Request) -> Response:
            self._caller(request, for_entries=True)
            _declared_size(request, limits.REQUEST_BYTES)
            entries = decode(await _body(request), Entries, "The list of entries")
            with ledger.together():
                verdicts = [_verdict(ledger, entry) for entry in entries]
            return Response(encode(verdicts))

        return [Route("/entries/{start}", read), Route("/entries", append, methods=["POST"])]

    def _blob_routes(self, blobs: FileBlobs) -> list[Route]:
        async def get(request: Request) -> Response:
            self._caller(request)
            path = blobs.path(request.path_params["cid"])
            # Streaming takes several trips to a thread, which only a large file repays.
            return Response(path.read_bytes()) if path.stat().st_size <= limits.MIB else _BlobResponse(path)

        async def get_many(request: Request) -> Response:
            self._caller(request)
            _declared_size(request, limits.REQUEST_BYTES)
            return Response(encode(blobs.get_many(decode(await _body(request), Cids, "The list of blobs"))))

        async def put(request: Request) -> Response:
            member = self._caller(request)
            size = _declared_size(request, limits.BLOB_BYTES)
            # Uploads in progress count too, or many at once would pass the quota together.
            self._arriving[member] = self._arriving.get(member, 0) + size
            try:
                self._check_quota(blobs.unclaimed(member), self._arriving[member])
                await run_in_threadpool(blobs.put, await _body(request), member)
            finally:
                self._arriving[member] -= size
            return Response()

        return [
            Route("/blobs/{cid}", get),
            Route("/blobs", put, methods=["POST"]),
            Route("/parcels", get_many, methods=["POST"]),
        ]

    def _recovery_routes(self, original: Replica, blobs: FileBlobs | None) -> list[Route]:
        async def take(request: Request) -> Response:
            # Whoever joined after the backup is a stranger until their records are in.
            if (gap := original.gap) is None or (key := next(self._holders(request), None)) is None:
                return Response(encode(None))
            if not gap.is_waiting and not self._state().is_member(key):
                return Response(encode(None))
            _declared_size(request, 2 * limits.PAGE_BYTES)
            offer = decode(await _body(request), Offer, "The offer of records")
            held = blobs.held if blobs else None
            return Response(encode(take_offer(original, key, offer, held, self._clock())))

        return [Route("/recovery", take, methods=["POST"])]

    def _holders(self, request: Request) -> Iterator[bytes]:
        community = self._state().community
        if (header := request.headers.get(proxied.SIGNATURE_HEADER)) is not None:
            signed = self._challenges.check(
                header, community + self._pin, request.method, request.scope["path"]
            )
            request.state.digest = signed.digest
            yield from signed.keys
            return
        shown = request.headers.get(remote_host.TOKEN_HEADER, "").split(",")[:2]
        for text in shown:
            if key := remote_host.holder_of(crypto, text[: remote_host.TOKEN_LENGTH], community, self._pin):
                yield key

    def _caller(self, request: Request, for_entries: bool = False) -> bytes:
        state = self._state()
        for key in self._holders(request):
            # The first format's nodes name no format, and would take later entries for invalid ones.
            if proxied.FORMAT_HEADER not in request.headers and not state.is_first_format:
                raise Refused(needs_upgrade(state.charter.format))
            if state.is_member(key) or (for_entries and state.owes_fate(key)):
                return key
            if key in state.members:
                what = "has left" if state.members[key].standing == "left" else "was revoked by the organiser"
                raise Refused(f"This member {what}; leave the community, and ask for a new invite.")
            if for_entries and key in state.invitations:
                usable_invitation(state, key, self._clock())
                return key
        raise Refused("Only members may use this host; ask the organiser for an invite.")

    def _check_quota(self, unclaimed: dict[str, int], arriving: int) -> None:
        def fits(sizes: list[int]) -> bool:
            return (
                len(sizes) < limits.UNCLAIMED_BLOBS and sum(sizes) + arriving <= limits.UNCLAIMED_BLOB_BYTES
            )

        if not fits(list(unclaimed.values())):
            live = self._state().live_blobs()
            if not fits([size for cid, size in unclaimed.items() if cid not in live]):
                raise Unreachable(
                    "The host holds too many unused uploads from this member; try again tomorrow."
                )


@contextmanager
def hosting(
    device: Device, listener: socket.socket | None = None, plain: bool = False
) -> Iterator[str | None]:
    """Answer members, if this node hosts anything. Yields the address that it listens on.

    `plain` leaves out TLS, for a browser on this computer.
    """

    membership, clock = device.home.membership, device.clock
    if not (membership and membership.hosting and membership.pin):
        if listener:
            listener.close()
        yield None
        return
    public = device.public_state_of(membership.community)
    with ExitStack() as stack:
        listener = stack.enter_context(listener or listen_on(membership.hosting.listen))
        tls = public.folder / "host.pem"
        tls.touch(mode=0o600)
        tls.write_text(membership.hosting.tls)
        # The server's thread has a replica of its own.
        replica = stack.enter_context(closing(public.open_replica()))
        chain = (
            stack.enter_context(closing(device.platform.own_ledger(membership))) if membership.chain else None
        )
        blobs = None
        if not membership.servers.ipfs:
            blobs = stack.enter_context(closing(FileBlobs(public.folder / "blobs", clock)))

        def state() -> State:
            # A newcomer asks for blobs the moment that the chain has admitted them.
            if chain:
                with suppress(Unreachable, Untrustworthy):
                    replica.follow(chain)
            return replica.state

        ledger = None if chain else EmbeddedLedger(replica, clock)
        app = Gateway(state, ledger, blobs, membership.pin, clock, None if chain else replica).app
        yield stack.enter_context(running(app, listener, None if plain else tls))


def _open_to_browsers(app: ASGIApp) -> ASGIApp:
    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(REPLY_HEADERS)
            await send(message)

        responder = Response(None, 204, PREFLIGHT_HEADERS) if scope["method"] == "OPTIONS" else app
        await responder(scope, receive, send_with_headers)

    return answer


async def _body(request: Request) -> bytes:
    body, digest = await request.body(), getattr(request.state, "digest", None)
    if digest is not None and sha256(body).hexdigest() != digest:
        raise Unreachable("The request was changed on its way to the host; tell the organiser.")
    return body


def _verdict(ledger: Ledger, entry: bytes) -> str | None:
    try:
        ledger.append(entry)
    except Refused as refusal:
        return str(refusal)
    return None


def _declared_size(request: Request, limit: int) -> int:
    """The HTTP server reads no more than was declared."""
    declared = request.headers.get("content-length", "")
    if "transfer-encoding" in request.headers or not declared.isdecimal() or int(declared) > limit:
        raise Refused(f"The request must state its length, which may be at most {limit:,} bytes.")
    return int(declared)


async def _explain(request: Request, error: Exception) -> Response:
    # A storage error names the host's own paths.
    hidden = isinstance(error, StorageFailed)
    message = (
        "The host could not store that; tell the organiser, and try again later." if hidden else str(error)
    )
    return PlainTextResponse(message, STATUSES.get(type(error), 503))
