"""Keeps web sites and the computer's other users away from the ratings, and gives failures one shape.

A site can make a browser send requests to loopback, and can point its own name there. So every request must
name this server in `Host`, come from no other `Origin` and, unless it asks for the page's own files, carry
the token in a header. There are no cookies, which a browser would also send to other ports.
"""

import hmac
from collections.abc import Set
from typing import Any

import msgspec
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from likemind import errors
from likemind.operations.operation import Failure


class TooLarge(errors.BadInput):
    """A request's body is over its limit."""


STATUS: dict[type[Exception], int] = {
    errors.LikemindError: 400,
    errors.Refused: 403,
    errors.NotReady: 409,
    TooLarge: 413,
    errors.Missing: 502,
    errors.Untrustworthy: 502,
    errors.Unreachable: 503,
    errors.StorageFailed: 507,
}


def failure(status: int, error: errors.LikemindError | str) -> Response:
    return Response(msgspec.json.encode(Failure.of(error)), status, media_type="application/json")


def _describe(request: Request, error: Exception) -> Response:
    if isinstance(error, errors.LikemindError):
        return failure(next(STATUS[kind] for kind in type(error).__mro__ if kind in STATUS), error)
    if isinstance(error, HTTPException):
        return failure(error.status_code, f"{error.detail}; /openapi.json lists the paths and their methods.")
    if isinstance(error, OSError):
        return failure(507, f"{error.strerror}; check the home's permissions and the disk's free space.")
    return failure(500, "Likemind failed unexpectedly; the node's log has the details.")


FAILURE_HANDLERS: dict[Any, Any] = dict.fromkeys(
    (errors.LikemindError, HTTPException, OSError, Exception), _describe
)


RESPONSE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
HTTP_PORT = 80


class Guard:
    def __init__(self, app: ASGIApp, port: int, token: str, open_paths: Set[str]) -> None:
        self._app, self._token, self._open_paths = app, token.encode(), open_paths
        suffix = "" if port == HTTP_PORT else f":{port}"
        self._hosts = {f"127.0.0.1{suffix}", f"localhost{suffix}"}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(RESPONSE_HEADERS)
            await send(message)

        await (self._refusal(scope) or self._app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        if host not in self._hosts:
            return failure(403, "The request names another host; use the address in api.json in the home.")
        if any(origin != f"http://{host}" for origin in headers.getlist("origin")):
            return failure(403, "Web sites may not use this API; call it from a program on this computer.")
        scheme, _, token = headers.get("authorization", "").partition(" ")
        has_token = scheme.lower() == "bearer" and hmac.compare_digest(token.encode(), self._token)
        if has_token or scope["path"] in self._open_paths:
            return None
        refusal = failure(
            401,
            "The token is missing or wrong; send `Authorization: Bearer TOKEN`, from api.json in the home.",
        )
        refusal.headers["WWW-Authenticate"] = "Bearer"
        return refusal
