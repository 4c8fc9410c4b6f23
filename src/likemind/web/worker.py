"""The table of operations in a browser's worker, where messages take the place of HTTP."""

import shutil
from pathlib import Path
from typing import Any

import msgspec

from likemind import limits
from likemind.adapters.browser import Browser
from likemind.database import NO_ROOM_IN_A_BROWSER
from likemind.errors import BadInput, LikemindError, NotReady, StorageFailed
from likemind.node import Node
from likemind.operations import IN_A_BROWSER
from likemind.operations.operation import Failure
from likemind.secure_sum.voter import stored_votes


class Worker:
    def __init__(self, home: str, glue: Any) -> None:
        self._folder, self._platform = Path(home), Browser(glue)
        self._opened: Node | None = None
        # A tab that was closed at work leaves these behind.
        for scratch in (*self._folder.glob("transfer-*"), *self._folder.glob("restoring-*")):
            shutil.rmtree(scratch)

    @property
    def _node(self) -> Node:
        """Opened at a call, so that a failure to open is told like any other."""
        self._opened = self._opened or Node(self._folder, platform=self._platform)
        return self._opened

    def proxies(self) -> list[str]:
        membership = self._opened.device.home.membership if self._opened else None
        return list(membership.proxies) if membership else []

    def is_voting(self) -> bool:
        return bool(self._opened and stored_votes(self._opened.device.home))

    def call(self, name: str, arguments: str, file: Any = None) -> tuple[str, str | bytes]:
        """The media type and the result, or the kind of error and a `Failure`. `arguments` are JSON."""
        try:
            return self._run(name, arguments, file)
        except (LikemindError, OSError) as error:
            told = error if isinstance(error, LikemindError) else StorageFailed(NO_ROOM_IN_A_BROWSER)
            kind = next(each for each in type(told).__mro__ if LikemindError in each.__bases__)
            return kind.__name__, msgspec.json.encode(Failure.of(told)).decode()

    def _run(self, name: str, arguments: str, file: Any) -> tuple[str, str | bytes]:
        if (operation := IN_A_BROWSER.get(name)) is None:
            raise NotReady(f"A browser cannot do `{name[:60]}`; use Likemind on a computer for that.")
        if bool(file) != bool(operation.takes):
            raise BadInput(f"`{name}` takes {'a' if operation.takes else 'no'} file; correct the call.")
        if operation.takes and file.size > (limit := min(operation.takes.limit, limits.BROWSER_FILE_BYTES)):
            raise BadInput(f"The file is over {limit // limits.MIB} MiB; use Likemind on a computer for it.")
        # The page's forms give text, as they would in a query.
        is_text = operation.verb == "GET" or operation.takes
        asked = operation.parse(msgspec.json.decode(arguments) if is_text else arguments.encode())
        with operation.scratch(self._node, file.name if file else None) as path:
            if file and path:
                path.write_bytes(file.read().to_bytes())
            result = operation.run(self._node, asked, path)
            if operation.gives:
                return operation.gives, result.read_bytes() if isinstance(result, Path) else result
            return "application/json", msgspec.json.encode(result).decode()
