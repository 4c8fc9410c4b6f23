"""The one contract that every method keeps: its settings, its entries, its live steps and its simulation."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

from msgspec import Struct
from msgspec.structs import asdict

from likemind.device.device import Device
from likemind.device.home import Consent
from likemind.errors import BadInput
from likemind.maths.profiles import Floats, Ints, Profiles
from likemind.protocol.charter import Settings, changed_settings

if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Sequence

    from likemind.device.session import LedgerSession
    from likemind.methods.simulation import Simulation, Trial
    from likemind.protocol.entries import Extension
    from likemind.protocol.state import State


class Opinion(NamedTuple):
    """One value for each catalogue item. A score of -inf says nothing about it."""

    scores: Floats
    stars: Floats | None = None


class Stage(Protocol):
    """The demo's community, as a method may use it. Members are numbers, and visiting one opens its node."""

    organiser: Any

    def cast(self, most: int | None = None) -> list[int]: ...
    def visit(self, member: int) -> Any: ...
    def track[T](self, steps: Collection[T], label: str) -> Iterable[T]: ...
    def run_rounds(self) -> None: ...
    def take_part(self, method: str, steps: Sequence[str]) -> list[int]: ...


class Method[S: Struct](ABC):
    """A device has one instance. Recommending loads the class, so it imports the rest where it is used."""

    name: ClassVar[str]
    default: S
    paper: S
    """The settings of the published method, or the default ones if no paper describes it."""
    demo_settings: ClassVar[Settings] = {}
    demo_steps: ClassVar[tuple[str, ...]] = ()
    """What members do in each sync of the demo, after the one that turns the method on."""
    in_plain_demo: ClassVar[bool] = False
    last_in_demo: ClassVar[bool] = False
    calls: Any = None
    """Holds whatever calls the registry says that the method adds to `Node`."""

    def __init__(self, device: Device) -> None:
        self.device = device

    # Settings and consent

    @classmethod
    def lacking(cls) -> str | None:
        """One line on what to install, if this computer cannot run the method."""
        return None

    @classmethod
    def settings(cls, given: Settings) -> Settings:
        """For the charter: checked, and with every default filled in. Raises `BadInput`."""
        changes = dict(given)
        presets = {"default": cls.default, "paper": cls.paper}
        if (preset := presets.get(str(changes.pop("preset", "default")))) is None:
            raise BadInput(f"{cls.name} has no such preset; choose `default` or `paper`.")
        settings = changed_settings(cls.name, preset, changes)
        cls.check(settings)
        return asdict(settings)

    @classmethod
    def parse(cls, settings: Settings) -> S:
        return changed_settings(cls.name, cls.default, settings)

    @classmethod
    def check(cls, settings: S) -> None:
        """Refuse settings that a live community cannot run."""

    @classmethod
    def options(cls, given: Settings) -> Settings:
        """As `settings`, for a member's own choices."""
        if given:
            raise BadInput(f"{cls.name} has no options for a member; leave them out.")
        return {}

    @classmethod
    @abstractmethod
    def disclosure(cls, consent: Consent) -> str:
        """One paragraph: who learns what."""

    # On the ledger

    @classmethod
    def extension(cls) -> Extension | None:
        """The entries that the method adds, if any."""
        return None

    @classmethod
    def read(cls, session: LedgerSession) -> None:
        """Bring the public state up to the ledger. Every member does this, with or without consent."""

    def organise(self, session: LedgerSession) -> None:
        """Queue whatever the organiser owes this method. Runs again until nothing is queued."""

    @abstractmethod
    def sync(self, session: LedgerSession, consent: Consent | None) -> None:
        """Share and gather; without consent, only withdraw. Runs again until nothing is queued."""

    @contextmanager
    def serving(self) -> Iterator[None]:
        """Duties that last as long as `serve`. `sync` is called on the same object meanwhile."""
        yield

    # From stored state alone

    @abstractmethod
    def opinion(self, profile: Profiles, asked: Ints | None = None) -> Opinion:
        """Or `NotReady`. `asked` are the items that `estimate` was given."""

    def tips(self, profile: Profiles) -> list[int]:
        """Items for the default list, best first."""
        return []

    def status(self, state: State) -> list[str]:
        """What is awaited, and from whom."""
        return []

    @abstractmethod
    def disclosed(self) -> list[str]:
        """Everything that the method has ever let out of this home."""

    # In the lab

    @classmethod
    @abstractmethod
    def simulate(cls, trial: Trial) -> Simulation:
        """A whole community on one machine, through the functions that live devices call."""

    @classmethod
    def perform(cls, stage: Stage) -> list[int]:
        """The method's part of the demo. Returns the members who took part."""
        return stage.take_part(cls.name, cls.demo_steps)
