from msgspec import Struct

from likemind.community.action import Action


class Part(Struct):
    def live_blobs(self) -> set[str]:
        return set()

    def forget(self, member: bytes) -> None:
        """The member left or was revoked."""


ACTIONS: tuple[type[Action], ...] = ()
