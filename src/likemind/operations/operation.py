"""What an operation is: a call of `Node`, or a function of a node, whose signature gives its arguments.

Arguments and results are msgspec types, so msgspec checks, encodes and describes them.
"""

import inspect
import re
import tempfile
from annotationlib import Format
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import asdict

from likemind import limits
from likemind.errors import BadInput, LikemindError, Parameter, Step
from likemind.node import Node

_PYTHON_ONLY: dict[str, Any] = {"typed": None, "confirm": None}
_LINE_BREAK = re.compile("[\n-\r\x1c-\x1e\x85\u2028\u2029]+")


class Upload(NamedTuple):
    """A file that comes with a request. Its name helps to recognise it, and appears in reports."""

    media_type: str = "application/octet-stream"
    default_name: str = "upload.csv"
    limit: int = limits.MAX_EXPORT_BYTES


class Operation:
    """`route` is GET, for one that only reads, or POST, and then its name if that is not the function's.

    `narrowed` gives stricter types for some parameters, and None for those that only Python can pass. The one
    of type `Path` is the file that it `takes`, or that it writes. `gives` is a media type other than JSON.
    `then` makes the operation's result from the function's.
    """

    def __init__(
        self,
        route: str,
        function: Callable[..., Any],
        takes: Upload | None = None,
        gives: str | None = None,
        then: Callable[[Node, Any], object] | None = None,
        **narrowed: Any,
    ) -> None:
        self.verb, _, name = route.partition(" ")
        self.name = name or function.__name__.replace("_", "-")
        self.function, self.takes, self.gives, self._then = function, takes, gives, then
        signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
        first, *parameters = signature.parameters.values()
        self._is_a_call, self.result = (
            first.name == "self",
            then.__annotations__["return"] if then else signature.return_annotation,
        )
        self._file, fields = None, list[Any]()
        for each in parameters:
            if (kind := (_PYTHON_ONLY | narrowed).get(each.name, each.annotation)) is Path:
                self._file = each.name
            elif kind is not None:
                fields.append(
                    (each.name, kind)
                    if each.default is each.empty
                    else (each.name, kind | None, each.default)
                )
        self._optional = {each.name for each in parameters if each.default is not each.empty}
        title = f"{self.name.title().replace('-', '')}Arguments"
        self.arguments = msgspec.defstruct(title, fields, kw_only=True, forbid_unknown_fields=True)

    def parse(self, arguments: bytes | Mapping[str, object]) -> Struct:
        """From JSON, or from values that may all be text."""
        try:
            if isinstance(arguments, bytes):
                return msgspec.json.decode(arguments or b"{}", type=self.arguments)
            return msgspec.convert(arguments, self.arguments, strict=False)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            what = "The request's body" if isinstance(arguments, bytes) else "A parameter"
            raise BadInput(f"{what} is wrong ({str(error)[:200].replace('`$.', '`')}); correct it.") from None

    def run(self, node: Node, asked: Struct, file: Path | None = None) -> Any:
        """A null argument takes its default, if it has one."""
        given = {k: v for k, v in asdict(asked).items() if v is not None or k not in self._optional}
        call = getattr(node, self.function.__name__) if self._is_a_call else partial(self.function, node)
        result = call(**given, **({self._file: file} if self._file else {}))
        return self._then(node, result) if self._then else result

    @contextmanager
    def scratch(self, node: Node, name: str | None = None) -> Iterator[Path | None]:
        """Where its file goes, if it has one. Ratings in transit stay inside the home."""
        if self._file is None:
            yield None
            return
        name = (self.takes or Upload()).default_name if name is None else name
        fits = name.isprintable() and len(name.encode()) <= limits.FILE_NAME_BYTES
        if not fits or name in ("", "..") or Path(name).name != name:
            raise BadInput("That is not a file's name; give the name alone, without a folder.")
        with tempfile.TemporaryDirectory(prefix="transfer-", dir=node.device.home.folder) as folder:
            yield Path(folder, name)


class MessagePart(Struct, omit_defaults=True):
    """A piece of a message. One that is a cure names its `step` or `parameter`, for a page to word itself."""

    text: str
    step: str | None = None
    parameter: str | None = None


class Failure(Struct, omit_defaults=True):
    """`error` is one line with the cause and the cure. `parts` make up the same line, if it names a cure."""

    error: str
    parts: list[MessagePart] = []

    @classmethod
    def of(cls, error: LikemindError | str) -> Failure:
        parts = [
            MessagePart(
                _LINE_BREAK.sub(" ", str(part).encode(errors="replace").decode()),
                part.name if isinstance(part, Step) else None,
                part.name if isinstance(part, Parameter) else None,
            )
            for part in ((error,) if isinstance(error, str) else error.parts)
        ]
        has_cure = any(part.step or part.parameter for part in parts)
        return cls("".join(part.text for part in parts), parts if has_cure else [])
