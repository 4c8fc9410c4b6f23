"""The local page, and the table of operations over HTTP, as one guarded web application."""

import inspect
from collections.abc import AsyncIterator
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from likemind import limits
from likemind.errors import BadInput
from likemind.node import Node
from likemind.operations import OPERATIONS, TOPICS
from likemind.operations.operation import Failure, Operation
from likemind.web.guard import FAILURE_HANDLERS, Guard, TooLarge

PAGE = Path(__file__).with_name("page")
# Named here, since some systems' own tables give scripts a type that browsers refuse.
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
JSON = "application/json"
REPEATABLE = {"genre", "among"}
Schema = dict[str, Any]


def local_app(node: Node, port: int, token: str) -> ASGIApp:
    files = {f"/{f.relative_to(PAGE).as_posix()}": f for f in PAGE.rglob("*") if f.suffix in MEDIA_TYPES}
    files["/"] = files.pop("/index.html")

    def page_file(request: Request) -> Response:
        file = files[request.scope["path"]]
        return Response(file.read_bytes(), media_type=MEDIA_TYPES[file.suffix])

    routes = [
        *(
            Route(f"/api/{name}", _Endpoint(node, each), methods=[each.verb])
            for name, each in OPERATIONS.items()
        ),
        *(Route(path, page_file) for path in files),
        Route("/openapi.json", lambda request: Response(_description(), media_type=JSON)),
    ]
    app = Starlette(routes=routes, exception_handlers=FAILURE_HANDLERS)
    app.router.redirect_slashes = False
    return Guard(app, port, token, files.keys())


class _Endpoint:
    def __init__(self, node: Node, operation: Operation) -> None:
        self._node, self._operation = node, operation

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, operation = Request(scope, receive), self._operation
        given = request.query_params
        query = {key: given.getlist(key) if key in REPEATABLE else given[key] for key in given}
        name = str(query.pop("name")) if operation.takes and "name" in query else None
        if _reads_the_query(operation):
            asked = operation.parse(query)
        elif query:  # a misplaced argument must not be passed over in silence
            raise BadInput(f"There is no parameter `{min(query)[:60]}`; send arguments in the body, as JSON.")
        else:
            asked = operation.parse(
                b"".join([part async for part in _body(request, limits.API_REQUEST_BYTES)])
            )
        with operation.scratch(self._node, name) as file:
            if file and operation.takes:
                await _receive_file(request, file, operation.takes.limit)
            result = await run_in_threadpool(operation.run, self._node, asked, file)
            await _response(result, operation.gives)(scope, receive, send)


def _response(result: object, media_type: str | None) -> Response:
    if isinstance(result, Path):
        return FileResponse(result, media_type=media_type)
    return Response(result if media_type else msgspec.json.encode(result), media_type=media_type or JSON)


def _reads_the_query(operation: Operation) -> bool:
    return operation.verb == "GET" or operation.takes is not None


async def _receive_file(request: Request, path: Path, limit: int) -> None:
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise BadInput("The body is a form; send the file itself, as `curl --data-binary @FILE` does.")
    path.touch(0o600)
    with path.open("wb") as file:
        async for chunk in _body(request, limit):
            file.write(chunk)


async def _body(request: Request, limit: int) -> AsyncIterator[bytes]:
    too_large = TooLarge(
        f"The request is over the limit of {limit // limits.MIB:,} MiB; check that it is the right one."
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


@cache
def _description() -> bytes:
    """In OpenAPI 3.1."""
    operations = OPERATIONS.values()
    shapes: list[Any] = [Failure]
    for each in operations:
        shapes += [each.arguments, None if each.gives else each.result]
    (failed, *schemas), known = msgspec.json.schema_components(
        shapes, ref_template="#/components/schemas/{name}"
    )
    paths, in_bodies = {}, set()
    for each, asked, result in zip(operations, schemas[::2], schemas[1::2], strict=True):
        described: Schema = {
            "operationId": each.name.replace("-", "_"),
            "description": inspect.getdoc(each.function) or "",
            "tags": [topic for topic, listed in TOPICS.items() if each in listed],
            "responses": {
                "200": {"description": "Done", **_content(each.gives, result)},
                "default": {"description": "The cause and the cure", **_content(None, failed)},
            },
        }
        if _reads_the_query(each):
            shape = known[_named(asked)]
            fields = shape["properties"] | ({"name": {"type": "string"}} if each.takes else {})
            described["parameters"] = [
                {"name": name, "in": "query", "required": name in shape["required"], "schema": schema}
                for name, schema in fields.items()
            ]
        else:
            in_bodies.add(_named(asked))
        if each.verb == "POST":
            described["requestBody"] = _content(each.takes and each.takes.media_type, asked)
        paths[f"/api/{each.name}"] = {each.verb.lower(): described}
    unused = set(map(_named, schemas[::2])) - in_bodies
    components = {
        "schemas": {name: schema for name, schema in known.items() if name not in unused},
        "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
    }
    info = {
        "title": "Likemind",
        "summary": "One member's node, on their own computer.",
        "version": version("likemind"),
    }
    return msgspec.json.encode(
        {
            "openapi": "3.1.0",
            "info": info,
            "paths": paths,
            "components": components,
            "security": [{"token": []}],
        }
    )


def _named(reference: Schema) -> str:
    return str(reference["$ref"]).rpartition("/")[2]


def _content(media_type: str | None, schema: Schema) -> Schema:
    binary = {"type": "string", "format": "binary"}
    return {"content": {media_type or JSON: {"schema": binary if media_type else schema}}}
