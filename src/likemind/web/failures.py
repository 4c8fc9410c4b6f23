"""Every failure leaves the API in one shape: a line that names the cause and the cure."""

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from msgspec import Struct
from starlette.exceptions import HTTPException

from likemind import errors


class Failure(Struct):
    error: str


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


def failure(status: int, line: str) -> Response:
    text = " ".join(line.encode(errors="replace").decode().splitlines())
    return Response(msgspec.json.encode(Failure(text)), status, media_type="application/json")


def handle_failures(app: FastAPI) -> None:
    for kind in (errors.LikemindError, RequestValidationError, HTTPException, OSError, Exception):
        app.add_exception_handler(kind, _describe)


def _describe(request: Request, error: Exception) -> Response:
    if isinstance(error, errors.LikemindError):
        return failure(next(STATUS[kind] for kind in type(error).__mro__ if kind in STATUS), str(error))
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return failure(
            400, f"The parameter `{first['loc'][1]}` is wrong ({first['msg']}); see /openapi.json."
        )
    if isinstance(error, HTTPException):
        return failure(error.status_code, f"{error.detail}; /openapi.json lists the paths and their methods.")
    if isinstance(error, OSError):
        return failure(507, f"{error.strerror}; check the home's permissions and the disk's free space.")
    return failure(500, "Likemind failed unexpectedly; `likemind serve` has printed the details.")
