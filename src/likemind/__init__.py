"""Recommendations for a community whose members keep their ratings to themselves."""

from importlib import import_module
from typing import TYPE_CHECKING

from likemind.errors import LikemindError

if TYPE_CHECKING:
    from likemind.catalogue.item import Item
    from likemind.member.ballots import Change
    from likemind.node import Node

__all__ = ["Change", "Item", "LikemindError", "Node"]

_MODULES = {"Change": "likemind.member.ballots", "Item": "likemind.catalogue.item", "Node": "likemind.node"}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'likemind' has no attribute '{name}'")
    return getattr(import_module(_MODULES[name]), name)
