"""Every method there is. A method's code is loaded only when something asks for it."""

from collections.abc import Iterable, Mapping
from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

from likemind.device.device import Device
from likemind.errors import BadInput, NotReady
from likemind.methods import DEFAULT_METHOD
from likemind.methods.contract import Method
from likemind.protocol.charter import Settings

if TYPE_CHECKING:
    from likemind.device.session import LedgerSession
    from likemind.protocol.entries import Extension


class Listing(NamedTuple):
    """Where a method's class is, and the names of any calls that it adds to `Node`."""

    path: str
    calls: str = ""


METHODS = {
    "model": Listing("likemind.methods.model.method:PrivateModel"),
    "neighbours": Listing(
        "likemind.methods.neighbours.method:Neighbours",
        "neighbours find_neighbours ask_neighbours refresh_hash_functions answer_estimate answer_request "
        "likes",
    ),
    "bucket-average": Listing("likemind.methods.bucket_average.method:BucketAverage"),
    "private-knn": Listing("likemind.methods.private_knn.method:PrivateKnn"),
    "open-profiles": Listing("likemind.methods.open_profiles.method:OpenProfiles"),
}

_load = cache(resolve_name)


def opt_in(names: Iterable[str] = METHODS) -> list[str]:
    """Those of `names` that a member can turn on. A charter may name others, from a later version."""
    return [name for name in names if name in METHODS and name != DEFAULT_METHOD]


def method_class(name: str) -> type[Method[Any]]:
    if name not in METHODS:
        raise BadInput(f"There is no method `{name}`; choose from {', '.join(METHODS)}.")
    found: type[Method[Any]] = _load(METHODS[name].path)
    return found


def opt_in_class(name: str) -> type[Method[Any]]:
    if name not in opt_in():
        raise BadInput(f"There is no opt-in method `{name}`; choose from {', '.join(opt_in())}.")
    return method_class(name)


def method_on(device: Device, name: str) -> Method[Any]:
    return device.part(method_class(name) if name == DEFAULT_METHOD else opt_in_class(name))


def extensions() -> list[Extension]:
    """Methods that share their entries count once."""
    return list(dict.fromkeys(filter(None, (method_class(name).extension() for name in METHODS))))


def read(session: LedgerSession) -> None:
    for name in (DEFAULT_METHOD, *opt_in(session.state.charter.methods)):
        method_class(name).read(session)


def allowed_methods(
    allow: Iterable[str] | Mapping[str, Settings], current: Mapping[str, Settings] = {}
) -> dict[str, Settings]:
    """Whole settings for the charter, so that a later version's defaults cannot change a community."""
    given = allow if isinstance(allow, Mapping) else {name: {} for name in allow}
    return {
        name: runnable(name).settings(
            settings if "preset" in settings else {**current.get(name, {}), **settings}
        )
        for name, settings in given.items()
        if name != DEFAULT_METHOD
    }


def runnable(name: str) -> type[Method[Any]]:
    """For allowing a method or turning it on. Reading and turning off need nothing installed."""
    if lacking := opt_in_class(name).lacking():
        raise NotReady(lacking)
    return method_class(name)
