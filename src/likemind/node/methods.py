"""The one interface behind which an opt-in method joins a node."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from likemind.community.charter import Settings
from likemind.errors import BadInput, NotReady
from likemind.maths.profiles import Floats, Ints, Profiles
from likemind.node.home import Consent

if TYPE_CHECKING:
    from likemind.community.state import State
    from likemind.node.base import NodeBase
    from likemind.roles.party import Party

# A method's code is loaded only in a community that allows it.
OPT_IN_METHODS = {
    "neighbours": "likemind.node.neighbours.method:Neighbours",
    "bucket-average": "likemind.node.buckets.bucket_average:BucketAverage",
    "private-knn": "likemind.node.buckets.private_knn:PrivateKnn",
    "open-profiles": "likemind.node.buckets.open_profiles:OpenProfiles",
}


class Opinion(NamedTuple):
    """One value for each catalogue item. A score of -inf says nothing about it."""

    scores: Floats
    stars: Floats | None = None


class LiveMethod:
    def __init__(self, node: NodeBase) -> None:
        self.node = node

    @classmethod
    def lacking(cls) -> str | None:
        """One line on what to install, if this computer cannot run the method."""
        return None

    @classmethod
    def settings(cls, given: Settings) -> Settings:
        """The charter's settings, checked and with every default filled in. Raises `BadInput`."""
        raise NotImplementedError

    @classmethod
    def options(cls, settings: Settings, given: Settings) -> Settings:
        """The same for a member's own choices."""
        if given:
            raise BadInput("This method has no options for a member; leave out `--set`.")
        return {}

    @classmethod
    def disclosure(cls, consent: Consent) -> str:
        """One paragraph: who learns what."""
        raise NotImplementedError

    def organise(self, party: Party) -> None:
        """Queue whatever the organiser owes this method. Runs again until nothing is queued."""

    def sync(self, party: Party, consent: Consent | None) -> None:
        """Share and gather; without consent, only withdraw. Runs again until nothing is queued."""
        raise NotImplementedError

    @contextmanager
    def serving(self) -> Iterator[None]:
        """Duties that last as long as `serve`. `sync` is called on the same object meanwhile."""
        yield

    def opinion(self, profile: Profiles, asked: Ints | None = None) -> Opinion:
        """From stored state alone, or `NotReady`. `asked` are the items that `estimate` was given."""
        raise NotImplementedError

    def tips(self, profile: Profiles) -> list[int]:
        """Items for the default list, best first."""
        return []

    def status(self, state: State) -> list[str]:
        """What is awaited, from whom, and the next command."""
        return []

    def disclosed(self) -> list[str]:
        """Everything that the method has ever let out of this home."""
        raise NotImplementedError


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
        if name != "model"
    }


def runnable(name: str) -> type[LiveMethod]:
    """For allowing a method or turning it on. Reading and turning off need nothing installed."""
    if lacking := method_class(name).lacking():
        raise NotReady(lacking)
    return method_class(name)


def method_class(name: str) -> type[LiveMethod]:
    if name not in OPT_IN_METHODS:
        raise BadInput(f"There is no opt-in method `{name}`; choose from {', '.join(OPT_IN_METHODS)}.")
    module, attribute = OPT_IN_METHODS[name].split(":")
    found: type[LiveMethod] = getattr(import_module(module), attribute)
    return found
