"""A file, a folder or an archive as named texts, each read only when asked for and within a size limit."""

import gzip
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO

from likemind.errors import BadInput
from likemind.limits import MAX_ARCHIVE_FILES, MAX_EXPORT_ROWS, MIB

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_ACCENTED_WORD = re.compile(r"[A-Za-z]{0,2}[^\0-\x7f][^\0-@]*")
# What no Western language writes: a run of accents, a sign or a capital inside a word, ì, ù or þ inside one.
_GARBLED = re.compile(
    r"[^\0-\x7f]{4}|[ÂÃ][^\0-\x7fÀ-ÿ]|[a-z][À-ÞŠŒŽŸ]|[A-Za-z][‚„ƒˆ‡†‰¡-¬¯-³µ¶¸-¿ŠŽŸìùþ][a-z]|ø[áéí]"
)
_SHARE_OF_ODD_WORDS = 0.1
_WORDS_TO_JUDGE_BY = 10_000
_IN_A_WORKBOOK = ("xl/workbook.xml", "META-INF/manifest.xml")
_ZIP, _GZIP, _TAR = b"PK\x03\x04", b"\x1f\x8b", (b"ustar\0", b"ustar  \0")
_TAR_OFFSET = 257


@dataclass(frozen=True)
class File:
    path: PurePosixPath  # within its folder or archive
    size: int
    open: Callable[[], IO[bytes]]

    @property
    def name(self) -> str:
        return self.path.name

    def text(self, limit: int) -> str:
        import charset_normalizer

        data = bytearray()
        for piece in self.pieces(limit):
            data += piece
        readings = charset_normalizer.from_bytes(
            data, cp_isolation=_ENCODINGS, threshold=float("inf"), preemptive_behaviour=False
        )
        # Whatever is valid UTF-8 is UTF-8, even where the library finds its titles unlikely.
        best = min(readings, key=lambda each: "utf_8" not in each.could_be_from_charset, default=None)
        if data.startswith(_TAR, _TAR_OFFSET):
            raise BadInput(f"{self.name} is a tar archive; ask the service for its CSV export instead.")
        if best is None or "\0" in (text := str(best)):
            raise BadInput(f"{self.name} is not a text file in a known encoding; save it as CSV in UTF-8.")
        if best.encoding == "cp1252" and "utf_8" not in best.could_be_from_charset:
            _refuse_garbled(self.name, text)
        return text

    def pieces(self, limit: int) -> Generator[bytes]:
        """The unpacked content, a little at a time."""
        refuse_size(self.name, self.size, limit)
        size = 0
        try:
            with self.open() as stream:
                packed = stream.peek(2).startswith(_GZIP)  # type: ignore[attr-defined]
                unpacked = gzip.GzipFile(fileobj=stream) if packed else stream
                while more := unpacked.read(MIB):
                    refuse_size(self.name, size := size + len(more), limit)
                    yield more
        except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise _unreadable(self.name, error) from error


def files_in(path: Path) -> list[File]:
    """The file itself, or what the archive holds, or what the folder and its own folders hold."""
    try:
        if path.is_dir():
            entries = [*path.glob("*"), *path.glob("*/*")]
            files = [_on_disk(entry, path) for entry in entries if entry.is_file()]
        elif _is_zip(path):
            files = _in_zip(path)
        else:
            return [_on_disk(path, path.parent)]
    except FileNotFoundError:
        raise BadInput(f"There is no file at {path}; check the path.") from None
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile) as error:
        raise _unreadable(path.name, error) from error
    if any(str(file.path) in _IN_A_WORKBOOK for file in files):
        raise BadInput(f"{path.name} is a spreadsheet's workbook; save it as CSV and give that file.")
    if len(files) > MAX_ARCHIVE_FILES:
        raise BadInput(f"{path.name} holds over {MAX_ARCHIVE_FILES:,} files; give the one with the ratings.")
    visible = [file for file in files if not file.name.startswith(".")]
    return sorted(visible, key=lambda file: (len(file.path.parts), file.path))


def files_beside(path: Path, names: tuple[str, ...]) -> list[File]:
    return [_on_disk(path.with_name(name), path.parent) for name in names if path.with_name(name).is_file()]


def is_bundle(path: Path) -> bool:
    return path.is_dir() or _is_zip(path)


def as_path(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111 (Path's raises on an unknown user)


def refuse_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise BadInput(
            f"{name} is larger than the limit of {limit // MIB:,} MiB; check that it is the right "
            "file, or split it."
        )


def refuse_rows(name: str, count: int) -> None:
    if count > MAX_EXPORT_ROWS:
        raise BadInput(f"{name} has over {MAX_EXPORT_ROWS:,} rows; split it into smaller files.")


def _refuse_garbled(name: str, text: str) -> None:
    """Nearly any bytes are valid Windows-1252, so only the words show that a file is something else."""
    words = list(islice(_ACCENTED_WORD.finditer(text), _WORDS_TO_JUDGE_BY))
    odd = [word for word in words if _GARBLED.search(word[0])]
    if len(odd) > _SHARE_OF_ODD_WORDS * len(words):
        line = text.count("\n", 0, odd[0].start()) + 1
        raise BadInput(
            f"{name} is in an encoding that cannot be told for sure: line {line} would read "
            f"'{odd[0][0][:30]}'; save it as UTF-8 and try again."
        )


def _is_zip(path: Path) -> bool:
    # A pipe can be read only once.
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return stream.read(len(_ZIP)) == _ZIP


def _on_disk(path: Path, folder: Path) -> File:
    within = PurePosixPath(path.relative_to(folder).as_posix())
    return File(within, path.stat().st_size, lambda: path.open("rb"))


def _in_zip(path: Path) -> list[File]:
    def open_member(member: zipfile.ZipInfo) -> IO[bytes]:
        # Other methods unpack without a bound on each read.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise NotImplementedError("its kind of compression is not supported")
        with zipfile.ZipFile(path) as archive:
            return archive.open(member)

    with zipfile.ZipFile(path) as archive:
        return [
            File(
                PurePosixPath(member.filename.replace("\\", "/")),
                member.file_size,
                partial(open_member, member),
            )
            for member in archive.infolist()
            if not member.is_dir()
        ]


def _unreadable(name: str, error: Exception) -> BadInput:
    cause = getattr(error, "strerror", None) or error
    return BadInput(f"Could not read {name}: {cause}; check the file, or download it again.")
