"""The local page and API, as one guarded web application."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from starlette.types import ASGIApp

from likemind.node.node import Node
from likemind.web.api import belonging, choosing, organising, rating
from likemind.web.failures import handle_failures
from likemind.web.guard import Guard
from likemind.web.operations import mount

PAGE = Path(__file__).with_name("page")
# Named here, since some systems' own tables give scripts a type that browsers refuse.
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def local_app(node: Node, port: int, token: str) -> ASGIApp:
    app = FastAPI(
        title="Likemind",
        summary="One member's node, on their own computer.",
        version=version("likemind"),
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.node = node
    handle_failures(app)
    schemas = mount(app, rating.operation + choosing.operation + belonging.operation + organising.operation)

    def describe() -> dict[str, Any]:
        components = {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}}
        return {**FastAPI.openapi(app), "components": components, "security": [{"token": []}]}

    app.openapi = describe  # type: ignore[method-assign]
    files = {
        f"/{file.relative_to(PAGE).as_posix()}": file
        for file in PAGE.rglob("*")
        if file.suffix in MEDIA_TYPES
    }
    files["/"] = files.pop("/index.html")

    def page_file(request: Request) -> Response:
        file = files[request.scope["path"]]
        return Response(file.read_bytes(), media_type=MEDIA_TYPES[file.suffix])

    for path in files:
        app.add_route(path, page_file, include_in_schema=False)
    return Guard(app, port, token, files.keys())
