"""Other people's code in the browser app: pinned by version and checksum, and fetched with npm and pip."""

import io
import posixpath
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

import pooch  # type: ignore[import-untyped]
from filelock import FileLock

from likemind.errors import NotReady, Unreachable, Untrustworthy

NODE_VERSION = 26
PACKAGES = {
    "pyodide@314.0.8": "9a52704e0ae5b07aaacb8e4fed9f1658e8024694a078695ea45ac79dee4cefcb",
    "@noble/ciphers@2.5.0": "4a3951c6f4522be9589dea91bd483486692286b739bd672a53bb2dec77f9c69f",
    "@noble/curves@2.5.2": "3ff0c93cd8d47161526abf152a3fbdb6abb1aa1ae93b7dd81823c7748fbaf8e1",
    "@noble/hashes@2.5.1": "18479df876992847d34781934b9a516afe86288718e34b7b320fbb02a01254ce",
}
WHEELS = {
    "charset_normalizer==3.5.3": "2e7fbd98443f28a5ed8004f0b058edcc4720a3d344adf007c0b7f1adbff2f59f",
    "msgspec==0.23.0": "1836f50ad87e7c56600b648a1b75c3bbcce62835cb1f489435fc5fee8d068831",
    "numpy==2.6.0": "25d2d483a1f15de63ea4a840f2ba0995bcf6e752a51394d67d3460632022a7fc",
}
_FOR_PYODIDE = "--only-binary :all: --platform pyemscripten_2026_0_wasm32 --python-version 3.14"
_PYODIDE = "pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip", "pyodide-lock.json"
_NOBLE = "ciphers/aes.js", "curves/ed25519.js"
_IMPORT = re.compile(r"^((?:import|export) [^;]*? from ')([^']+)(';)", re.MULTILINE)
_STANDARD_LIBRARY = "vendor/pyodide/python_stdlib.zip"
_COMPILER = Path(__file__).with_name("compile.mjs")
_SECONDS_TO_FETCH = 900


def vendor_files() -> Iterator[tuple[str, bytes]]:
    packages = {
        name.rpartition("@")[0]: _unpacked(_fetched(name, digest)) for name, digest in PACKAGES.items()
    }
    yield from ((f"vendor/pyodide/{name}", packages["pyodide"][name]) for name in _PYODIDE)
    noble = {
        f"{name.removeprefix('@noble/')}/{path}": data
        for name, files in packages.items()
        if name.startswith("@noble/")
        for path, data in files.items()
    }
    licences = [path for path in noble if path.endswith("/LICENSE")]
    yield from ((f"vendor/noble/{path}", data) for path, data in _imported(noble, [*_NOBLE, *licences]))
    for name, digest in WHEELS.items():
        yield f"python/{name.partition('=')[0]}.zip", _fetched(name, digest)


def _fetched(name: str, digest: str) -> bytes:
    """By the registries' own clients, which know the user's mirrors and logins."""
    cached = _cache() / digest
    if cached.is_file() and sha256(data := cached.read_bytes()).hexdigest() == digest:
        return data
    with tempfile.TemporaryDirectory(dir=cached.parent) as folder:
        if name in WHEELS:
            command = [sys.executable, "-m", "pip", "download", "--no-deps", *_FOR_PYODIDE.split(), "--dest"]
        else:
            command = [_from_node("npm"), "pack", "--ignore-scripts", "--pack-destination"]
        try:
            subprocess.run(
                [*command, folder, name], capture_output=True, check=True, timeout=_SECONDS_TO_FETCH
            )
        except subprocess.SubprocessError as error:
            client = "pip" if name in WHEELS else "npm"
            raise Unreachable(
                f"Could not fetch {name}; check that {client} is installed and can reach its registry."
            ) from error
        [file] = Path(folder).iterdir()
        if sha256(data := file.read_bytes()).hexdigest() != digest:
            raise Untrustworthy(f"The registry's {name} fails its checksum; try another registry.")
        file.replace(cached)
    return data


def _from_node(program: str) -> str:
    node, found = shutil.which("node"), shutil.which(program)
    said = subprocess.run([node, "--version"], capture_output=True, text=True).stdout if node else ""
    if not (found and (version := re.match(r"v(\d+)", said)) and int(version[1]) >= NODE_VERSION):
        raise NotReady(
            f"The browser app is built with Node.js and npm; install Node.js {NODE_VERSION} or later."
        )
    return found


def _unpacked(package: bytes) -> dict[str, bytes]:
    with tarfile.open(fileobj=io.BytesIO(package)) as archive:
        files = ((each.name.partition("/")[2], archive.extractfile(each)) for each in archive)
        return {name: file.read() for name, file in files if file}


def _imported(files: dict[str, bytes], wanted: list[str]) -> Iterator[tuple[str, bytes]]:
    """These modules and all that they import. A worker has no import map, so packages' names become paths."""
    for path in wanted:
        folder = posixpath.dirname(path)

        def relative(found: re.Match[str], folder: str = folder) -> str:
            named = found[2].removeprefix("@noble/")
            target = posixpath.normpath(f"{folder}/{named}") if named.startswith(".") else named
            if target not in wanted:
                wanted.append(target)
            return f"{found[1]}{'../' * (folder.count('/') + 1)}{target}{found[3]}"

        yield path, _IMPORT.sub(relative, files[path].decode()).encode()


def compiled(files: dict[str, bytes]) -> dict[str, bytes]:
    """The archives of Python among `files`, with bytecode in place of source. This takes a while."""
    archives = [_STANDARD_LIBRARY, *sorted(name for name in files if name.startswith("python/"))]
    names = sorted(name for name in files if name.startswith(("python/", "vendor/pyodide/")))
    # The archive of Likemind holds the compiler's Python half.
    key = sha256(
        b"".join(sha256(data).digest() for data in (_COMPILER.read_bytes(), *map(files.get, names)) if data)
    )
    cached = _cache() / f"compiled-{key.hexdigest()}"
    with FileLock(_cache() / "compiling.lock"), tempfile.TemporaryDirectory(dir=_cache()) as scratch:
        if not cached.is_dir():
            draft = Path(scratch, "draft")
            for name in names:
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).write_bytes(files[name])
            done = subprocess.run([_from_node("node"), _COMPILER, *archives], cwd=draft, capture_output=True)
            if done.returncode:
                raise NotReady("Node.js could not compile the app's Python; install Likemind again.")
            for earlier in _cache().glob("compiled-*"):
                shutil.rmtree(earlier)
            draft.rename(cached)
        return {name: (cached / name).read_bytes() for name in archives}


def _cache() -> Path:
    folder = Path(pooch.os_cache("likemind"), "app")
    folder.mkdir(parents=True, exist_ok=True)
    return folder
