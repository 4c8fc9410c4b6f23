"""Public data sets that can be asked for by name."""

import ssl
from pathlib import Path

from likemind.errors import Unreachable

ADDRESS = "https://files.grouplens.org/datasets/movielens/"
CAUSE_LENGTH = 200  # it can hold the server's own words
SHA256 = {
    "ml-100k": "50d2a982c66986937beb9ffb3aa76efe955bf3d5c6b761f4e3a7cd717c6a3229",
    "ml-1m": "a6898adb50b9ca05aa231689da44c217cb524e7ebd39d264c56e2832f2c54e20",
    "ml-latest-small": "696d65a3dfceac7c45750ad32df2c259311949efec81f0f144fdfb91ebc9e436",
}


def download(name: str) -> Path:
    """The data set's archive, fetched once into the user's cache folder and checked at every use."""
    import pooch  # type: ignore[import-untyped]

    url, path = f"{ADDRESS}{name}.zip", Path(pooch.os_cache("likemind"), f"{name}.zip")
    try:
        return Path(pooch.retrieve(url, SHA256[name], path.name, path.parent))
    except (OSError, ValueError) as error:
        cause = "it does not match its checksum" if type(error) is ValueError else _first_cause(error)
        raise Unreachable(
            f"Could not get {name}: {cause}; fetch {url} yourself and save it as {path}, "
            "where its checksum will be checked."
        ) from error


def _first_cause(error: BaseException) -> str:
    """The HTTP libraries wrap it several times, each time at greater length."""
    while earlier := error.__cause__ or error.__context__:
        error = earlier
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its server's certificate is not trusted ({error.verify_message})"
    words = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return f"the download failed ({''.join(filter(str.isprintable, words[:CAUSE_LENGTH]))})"
