"""What a community is, and the part of it that a member agrees to."""

from collections.abc import Mapping
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from likemind import limits
from likemind.catalogue.scale import Scale
from likemind.errors import UPGRADE, BadInput, Refused
from likemind.protocol.accounting import Privacy
from likemind.protocol.invites import web_url
from likemind.protocol.wire import Address, Name

FORMAT_VERSION = 2
DEFAULT_SEATS = 3
DEFAULT_MIN_BATCH = 8

Setting = bool | int | float | Name | None
Settings = Annotated[dict[Name, Setting], Meta(max_length=limits.SETTINGS)]


class Charter(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """`methods` holds the opt-in methods that members may turn on. `model` is always allowed.

    `proxy` is where browsers reach the host, and `app` where invites' links send them for the code.
    """

    format: int
    name: Name
    kind: Name
    scale: Scale
    privacy: Privacy
    seats: int
    min_batch: int
    methods: Annotated[dict[Name, Settings], Meta(max_length=16)]
    proxy: Address = ""
    app: Address = ""

    def check(self) -> None:
        if not 1 <= self.format <= FORMAT_VERSION:
            raise Refused(needs_upgrade(self.format))
        if not (self.name.strip() and len(self.name) <= limits.NAME_LENGTH and _can_be_stored(self.name)):
            raise Refused(
                f"A community needs a name; give it one of at most {limits.NAME_LENGTH} characters."
            )
        for what, value, low, high in (
            ("Epsilon", self.privacy.epsilon, limits.SMALLEST_EPSILON, limits.LARGEST_EPSILON),
            ("Delta", self.privacy.delta, 1e-30, limits.LARGEST_DELTA),
            ("The number of trustees", self.seats, 2, limits.SEATS),
            ("The minimum batch", self.min_batch, 2, limits.LARGEST_MIN_BATCH),
        ):
            if not low <= value <= high:
                raise Refused(f"{what} cannot be {value:g}; choose a value from {low:g} to {high:g}.")
        for url in filter(None, (self.proxy, self.app)):
            try:
                if web_url(url) != url:
                    raise BadInput("A web address in the charter is not in its usual form; amend it.")
            except BadInput as error:
                raise Refused(str(error)) from None


class Terms(Struct, frozen=True):
    """What a node pins. `replacements` counts the times that a seat passed to a new trustee."""

    privacy: Privacy
    min_batch: int
    replacements: int

    def weakenings(self, agreed: Terms) -> list[str]:
        """The changes since `agreed` that need the member's consent."""
        now, then = self.privacy, agreed.privacy
        changes = {
            f"ε rose from {then.epsilon:g} to {now.epsilon:g}": now.epsilon > then.epsilon,
            f"δ rose from {then.delta:g} to {now.delta:g}": now.delta > then.delta,
            f"the minimum batch fell from {agreed.min_batch} to {self.min_batch}": (
                self.min_batch < agreed.min_batch
            ),
            "a trustee was replaced": self.replacements > agreed.replacements,
        }
        return [change for change, happened in changes.items() if happened]


def needs_upgrade(format: int) -> str:
    return f"This community uses format {format}; {UPGRADE} to take part."


def _can_be_stored(text: str) -> bool:
    """Bytes that the terminal could not decode arrive as surrogates."""
    return text.encode(errors="replace").decode() == text


def changed_settings[S: msgspec.Struct](method: str, settings: S, changes: Mapping[str, object]) -> S:
    """The one parser of settings, from a charter, a member or a study. Values may be text."""
    known = msgspec.structs.asdict(settings)
    if unknown := sorted(changes.keys() - known.keys()):
        raise BadInput(f"{method} has no setting {unknown[0]!r}; choose from {', '.join(known)}.")
    try:
        return msgspec.convert({**known, **changes}, type(settings), strict=False) if changes else settings
    except msgspec.ValidationError as error:
        raise BadInput(f"A setting of {method} cannot be used ({error}); correct its value.") from error
