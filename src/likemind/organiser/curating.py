"""The catalogue's growth: the organiser adds items, and decides on members' proposals."""

import os
from collections.abc import Iterable, Sequence

from likemind import limits
from likemind.catalogue.item import Item, parse_item
from likemind.catalogue.matching import Fit
from likemind.device.device import Calls
from likemind.device.session import LedgerSession
from likemind.errors import BadInput, Step
from likemind.protocol.cataloguing import AddItems, RenameItems, Renaming, SettleProposals
from likemind.protocol.wire import chunks, cid_of, decode, encode

Items = str | os.PathLike[str] | Iterable[Item | str]


class Curating(Calls):
    def add_items(self, items: Items) -> list[Item]:
        """Add a file of items, or items and titles, to the catalogue. Returns those that were new."""
        with self.device.organising() as session:
            return publish_own_items(session, items_from(items, session.state.charter.kind))

    def admit(self, numbers: Iterable[int] | None = None) -> list[Item]:
        """Add the numbered proposals, or all of them, to the catalogue. Returns the items that were new."""
        with self.device.organising() as session:
            chosen = _proposal_numbers(session, numbers)
            # A proposer's node leaves out what fits loosely, unless its member has said that it is another.
            new = session.public.catalogue.unknown(
                [session.state.proposals[number].item for number in chosen], least=Fit.TITLE
            )
            publish_items(session, new)
            _settle(session, chosen)
        return new

    def decline(self, numbers: Iterable[int] | None = None) -> int:
        with self.device.organising() as session:
            chosen = _proposal_numbers(session, numbers)
            _settle(session, chosen)
        return len(chosen)


def items_from(source: Items, kind: str) -> list[Item]:
    if isinstance(source, str | os.PathLike):
        from likemind.catalogue.formats.lists import read_catalogue

        return read_catalogue(source, kind)
    return [parse_item(item) if isinstance(item, str) else item for item in source]


def publish_own_items(session: LedgerSession, items: Sequence[Item]) -> list[Item]:
    """The organiser's items keep their own ids, even where the starter lists them. Returns the new ones."""

    catalogue = session.public.catalogue
    renaming = catalogue.renaming_for(items, session.state.starter_items)
    for blob in map(encode, chunks(renaming, limits.ADDITION_ITEMS)):
        decode(blob, Renaming, "An id")
        session.post(RenameItems(cid_of(blob)), [blob])
        session.read()
    new = catalogue.unknown(items)
    publish_items(session, new)
    return new


def publish_items(session: LedgerSession, items: Sequence[Item]) -> None:

    blobs = [(encode(part), len(part)) for part in chunks(items, limits.ADDITION_ITEMS)]
    for blob, _ in blobs:
        # The catalogue is for ever, so an item that readers would refuse must never get in.
        decode(blob, list[Item], "An item")
    for blob, count in blobs:
        session.post(AddItems(cid_of(blob), session.state.catalogue_size, count), [blob])
    session.read()


def _proposal_numbers(session: LedgerSession, numbers: Iterable[int] | None) -> list[int]:
    waiting = session.state.proposals
    chosen = list(dict.fromkeys(waiting if numbers is None else numbers))
    for number in chosen:
        if number not in waiting:
            raise BadInput(t"No proposal has the number {number}; {Step('proposals')}.")
    return chosen


def _settle(session: LedgerSession, numbers: list[int]) -> None:

    for part in chunks(numbers, limits.SETTLED_PROPOSALS):
        session.post(SettleProposals(tuple(part)))
