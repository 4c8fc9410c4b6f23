"""Turns annotated functions into HTTP operations.

An operation takes the node, then a `body` or query parameters. FastAPI reads the parameters. Bodies and
results are the node's own msgspec types, so msgspec checks, encodes and describes those.
"""

import inspect
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
from fastapi import Depends, FastAPI, Request, Response
from starlette.requests import ClientDisconnect

from likemind.errors import BadInput
from likemind.limits import web as limits
from likemind.limits.units import MIB
from likemind.web.failures import Failure, TooLarge

Schema = dict[str, Any]

BYTES: Schema = {"type": "string", "format": "binary"}


class Operation(NamedTuple):
    method: str
    path: str
    function: Callable[..., object]
    topic: str
    takes: str | None
    gives: str | None


class Operations(list[Operation]):
    """`takes` and `gives` are media types, for a body or a result that is not JSON."""

    def __init__(self, topic: str) -> None:
        self._topic = topic

    def __call__[Function: Callable[..., object]](
        self, route: str, takes: str | None = None, gives: str | None = None
    ) -> Callable[[Function], Function]:
        def register(function: Function) -> Function:
            method, path = route.split()
            self.append(Operation(method, f"/api{path}", function, self._topic, takes, gives))
            return function

        return register


def mount(app: FastAPI, operations: list[Operation]) -> Schema:
    """Returns the schemas to which the operations' descriptions refer."""
    shapes: list[Any] = [Failure]
    for operation in operations:
        hints = operation.function.__annotations__
        shapes += [hints.get("body"), None if operation.gives else hints["return"]]
    (failed, *schemas), components = msgspec.json.schema_components(
        shapes, ref_template="#/components/schemas/{name}"
    )
    for operation, body, result in zip(operations, schemas[::2], schemas[1::2], strict=True):
        function = operation.function
        request = (
            _content(operation.takes, body) if operation.takes or "body" in function.__annotations__ else None
        )
        app.add_api_route(
            operation.path,
            _endpoint(app, operation),
            methods=[operation.method],
            name=function.__name__,
            operation_id=function.__name__,
            description=inspect.getdoc(function),
            tags=[operation.topic],
            response_class=Response,
            dependencies=[_only_known_parameters(operation)],
            responses={
                200: {"description": "Done", **_content(operation.gives, result)},
                "default": {"description": "The cause and the cure", **_content(None, failed)},
            },
            openapi_extra=request and {"requestBody": request},
        )
    return components


def _scratch(request: Request) -> Iterator[Path]:
    """Ratings in transit stay inside the home, where only its owner can look."""
    with tempfile.TemporaryDirectory(prefix="transfer-", dir=request.app.state.node.home.folder) as folder:
        yield Path(folder)


Scratch = Annotated[Path, Depends(_scratch)]


def upload(default_name: str, limit: int) -> Any:
    """The request's body as a file. Its `name` helps to recognise it, and appears in reports."""

    async def receive(request: Request, folder: Scratch, name: str = default_name) -> Path:
        fits = name.isprintable() and len(name.encode()) <= limits.FILE_NAME_BYTES
        if not fits or name in ("", "..") or Path(name).name != name:
            raise BadInput("That is not a file's name; give the name alone, without a folder.")
        if request.headers.get("content-type", "").startswith("multipart/"):
            raise BadInput("The body is a form; send the file itself, as `curl --data-binary @FILE` does.")
        path = folder / name
        path.touch(0o600)
        with path.open("wb") as file:
            async for chunk in _chunks(request, limit):
                file.write(chunk)
        return path

    return Depends(receive)


def _content(media_type: str | None, schema: Schema) -> Schema:
    return {"content": {media_type or "application/json": {"schema": BYTES if media_type else schema}}}


def _endpoint(app: FastAPI, operation: Operation) -> Callable[..., object]:
    def endpoint(**arguments: object) -> object:
        result = operation.function(app.state.node, **arguments)
        return (
            result
            if operation.gives
            else Response(msgspec.json.encode(result), media_type="application/json")
        )

    _, *parameters = inspect.signature(operation.function).parameters.values()
    endpoint.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            each.replace(annotation=Annotated[Any, _decoded(each.annotation)])
            if each.name == "body"
            else each
            for each in parameters
        ]
    )
    return endpoint


def _only_known_parameters(operation: Operation) -> Any:
    """A misspelt filter must not be passed over in silence."""
    known = {*operation.function.__annotations__, *(["name"] if operation.takes else [])}

    async def check(request: Request) -> None:
        if unknown := sorted(request.query_params.keys() - known):
            raise BadInput(f"There is no parameter `{unknown[0][:60]}`; see /openapi.json.")

    return Depends(check)


def _decoded(shape: Any) -> Any:
    async def decode(request: Request) -> object:
        data = b"".join([chunk async for chunk in _chunks(request, limits.REQUEST_BYTES)])
        try:
            return msgspec.json.decode(data or b"{}", type=shape)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise BadInput(f"The request's body is wrong ({str(error)[:200]}); see /openapi.json.") from None

    return Depends(decode)


async def _chunks(request: Request, limit: int) -> AsyncIterator[bytes]:
    too_large = TooLarge(
        f"The request is over the limit of {limit // MIB:,} MiB; check that it is the right one."
    )
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    size = 0
    try:
        async for chunk in request.stream():
            size += len(chunk)
            if size > limit:
                raise too_large
            yield chunk
    except ClientDisconnect:
        raise BadInput("The request was cut short; send it again.") from None
