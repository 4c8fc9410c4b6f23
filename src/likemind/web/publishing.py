"""The browser app as static files, the same from every computer, and the check of a published copy."""

import base64
import io
import json
import tempfile
import urllib.request
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError

from msgspec import Struct
from starlette.staticfiles import StaticFiles

from likemind import limits
from likemind.adapters.server import listen_on, running
from likemind.errors import BadInput, Unreachable
from likemind.protocol.invites import web_url
from likemind.web.typescript import declarations, operations_module
from likemind.web.vendor import compiled, vendor_files

WEB = Path(__file__).parent
SUMS = "SHA256SUMS"
_OWN_KINDS = ".html", ".css", ".js", ".svg", ".json", ".png"
_NOT_IN_A_BROWSER = "__main__", "cli/", "lab/", "adapters/ethereum/"
# Static hosting sets no headers. Only the worker, which this does not bind, talks to the host.
_HEAD = """<meta charset="utf-8" />
    <meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'self'; \
style-src 'self'; img-src 'self'; manifest-src 'self'; base-uri 'none'; form-action 'none'; \
require-trusted-types-for 'script'; trusted-types likemind likemind-offline" />
    <meta name="referrer" content="no-referrer" />
    <link rel="manifest" href="manifest.json" />
    <link rel="apple-touch-icon" href="icon.png" />
    <script src="too-old.js"></script>"""


class Build(Struct, frozen=True):
    """`hash` is the SHA-256 of the list of every file's. `differing` are the files of a copy that fail it."""

    hash: str
    files: int
    bytes: int
    differing: list[str] = []


def app_files() -> dict[str, bytes]:
    files = {
        file.relative_to(folder).as_posix(): _contents(file)
        for folder in (WEB / "page", WEB / "browser")
        for file in folder.rglob("*")
        if file.suffix in _OWN_KINDS
    }
    files["index.html"] = files["index.html"].replace(b'<meta charset="utf-8" />', _HEAD.encode())
    files["operations.js"], files["likemind.d.ts"] = operations_module().encode(), declarations().encode()
    files["python/likemind.zip"] = _own_python()
    files.update(vendor_files())
    files |= compiled(files)
    keeper = files.pop("service-worker.js")
    hashes = {
        name: f"sha256-{base64.b64encode(sha256(files[name]).digest()).decode()}" for name in sorted(files)
    }
    listed = f'const FILES = {json.dumps(hashes, indent=2)};\nconst BUILD = "{_hash(_sums(files))}";\n\n'
    files["service-worker.js"] = listed.encode() + keeper
    return files | {SUMS: _sums(files)}


def write_app(folder: Path) -> Build:
    """Into an empty folder, or over an earlier build."""
    is_a_build = (folder / SUMS).is_file() and (folder / "python" / "likemind.zip").is_file()
    if not is_a_build and folder.exists() and any(not each.name.startswith(".") for each in folder.iterdir()):
        raise BadInput(f"{folder} holds other files; name a new or empty folder.")
    files = app_files()
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return _described(files, [])


@contextmanager
def serving_app() -> Iterator[str]:
    """On loopback, for the demo. Yields its address."""
    with tempfile.TemporaryDirectory(prefix="likemind-app-") as folder:
        write_app(Path(folder))
        with running(StaticFiles(directory=folder, html=True), listen_on("127.0.0.1:0")) as address:
            yield f"http://{address}"


def check_app(copy: str) -> Build:
    """Compare a folder, or what a web address serves, with this version's build."""
    files = app_files()
    if Path(copy).is_dir():
        paths = {name: Path(copy, name) for name in files}
        return _described(
            files, [n for n, p in paths.items() if not p.is_file() or p.read_bytes() != files[n]]
        )
    url = web_url(copy)
    # A link opens the folder's own address, which a server could answer differently.
    asked = {"": files["index.html"], **files}
    return _described(
        files, [name or "/" for name, data in asked.items() if not _serves(f"{url}/{name}", data)]
    )


def _serves(url: str, data: bytes) -> bool:
    try:
        with urllib.request.urlopen(url, timeout=limits.SILENCE_SECONDS) as reply:
            return bool(reply.read(len(data) + 1) == data)
    except HTTPError as error:
        error.close()
        return False
    except (OSError, HTTPException) as error:
        raise Unreachable(
            f"{url} cannot be reached, or its certificate is bad; check the address."
        ) from error


def _described(files: dict[str, bytes], differing: list[str]) -> Build:
    return Build(_hash(files[SUMS]), len(files), sum(map(len, files.values())), differing)


def _sums(files: dict[str, bytes]) -> bytes:
    """As `sha256sum` writes and checks them."""
    return "".join(f"{_hash(files[name])}  {name}\n" for name in sorted(files)).encode()


def _hash(data: bytes) -> str:
    return sha256(data).hexdigest()


def _contents(file: Path) -> bytes:
    """Git may have given a checkout Windows' line ends."""
    return file.read_bytes() if file.suffix == ".png" else file.read_bytes().replace(b"\r\n", b"\n")


def _own_python() -> bytes:
    """With fixed dates and no compression, which would differ from one zlib to another."""
    output, package = io.BytesIO(), WEB.parent
    names = sorted(file.relative_to(package).as_posix() for file in package.rglob("*.py"))
    with zipfile.ZipFile(output, "w") as archive:
        for name in names:
            if not name.startswith(_NOT_IN_A_BROWSER):
                part = zipfile.ZipInfo(f"likemind/{name}")
                part.create_system = 3
                archive.writestr(part, _contents(package / name))
    return output.getvalue()
