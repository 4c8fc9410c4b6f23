"""Public data sets that can be asked for by name."""

import hashlib
import ssl
from pathlib import Path
from typing import NamedTuple

from likemind.errors import Unreachable

CAUSE_LENGTH = 200  # it can hold the server's own words


class Published(NamedTuple):
    """`checksums` are by file name, each `algorithm:digest`. The algorithm `git` gives a blob's id."""

    address: str
    checksums: dict[str, str]


_GROUPLENS = "https://files.grouplens.org/datasets/movielens/"
_GOODBOOKS = (
    "https://raw.githubusercontent.com/zygmuntz/goodbooks-10k/6dd165b555a7b47b2dd36743a425776e641ff50c/"
)
NAMED = {
    name: Published(_GROUPLENS, {f"{name}.zip": checksum})
    for name, checksum in {
        "ml-100k": "sha256:50d2a982c66986937beb9ffb3aa76efe955bf3d5c6b761f4e3a7cd717c6a3229",
        "ml-1m": "sha256:a6898adb50b9ca05aa231689da44c217cb524e7ebd39d264c56e2832f2c54e20",
        "ml-latest-small": "sha256:696d65a3dfceac7c45750ad32df2c259311949efec81f0f144fdfb91ebc9e436",
        "ml-32m": "md5:d472be332d4daa821edc399621853b57",
    }.items()
} | {
    "goodbooks-10k": Published(
        _GOODBOOKS,
        {
            "books.csv": "sha256:4d21d0e0433128657c752e3a3d0405ac0ec11675d6c70c64cb0abf4ab1acb76a",
            "ratings.csv": "git:0d245a10acfe3c89b2e4004cdbc805b99771ac5d",
        },
    )
}


def download(name: str) -> Path:
    """The data set's archive or folder, fetched once into the user's cache and checked at every use."""
    import pooch  # type: ignore[import-untyped]

    address, checksums = NAMED[name]
    folder = Path(pooch.os_cache("likemind"), name if len(checksums) > 1 else "")
    for file, checksum in checksums.items():
        url, path = address + file, folder / file
        try:
            if not (path.exists() and _has(path, checksum)):
                _fetch(url, path, checksum)
        except (OSError, ValueError) as error:
            raise Unreachable(
                f"Could not get {name}: {_first_cause(error)}; fetch {url} yourself and save it as {path}, "
                "where its checksum will be checked."
            ) from error
    return folder if len(checksums) > 1 else path


class _Altered(ValueError):
    """A download is not the file that was published."""


def _fetch(url: str, path: Path, checksum: str) -> None:
    """Pooch's own check does not know Git's ids."""
    import pooch

    path.parent.mkdir(parents=True, exist_ok=True)
    pooch.get_logger().info("Downloading %s to %s.", url, path)
    with pooch.utils.temporary_file(path.parent) as partial:
        pooch.HTTPDownloader()(url, partial, None)
        if not _has(Path(partial), checksum):
            raise _Altered
        Path(partial).replace(path)


def _has(path: Path, checksum: str) -> bool:
    algorithm, _, expected = checksum.partition(":")
    digest = (
        hashlib.sha1(b"blob %d\0" % path.stat().st_size) if algorithm == "git" else hashlib.new(algorithm)
    )
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).hexdigest() == expected


def _first_cause(error: BaseException) -> str:
    """The HTTP libraries wrap it several times, each time at greater length."""
    if isinstance(error, _Altered):
        return "it does not match its checksum"
    while earlier := error.__cause__ or error.__context__:
        error = earlier
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its server's certificate is not trusted ({error.verify_message})"
    words = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return f"the download failed ({''.join(filter(str.isprintable, words[:CAUSE_LENGTH]))})"
