"""The catalogue's growth: the organiser adds items, members propose them."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from msgspec import Struct, msgpack

from likemind.database import Database
from likemind.errors import BadInput, NotReady, Refused, Unreachable
from likemind.items.catalogue import Catalogue, UnknownItem
from likemind.items.item import Item, parse_item
from likemind.limits import community as limits
from likemind.node.syncing import Syncing

if TYPE_CHECKING:
    from likemind.roles.party import Party

Items = str | os.PathLike[str] | Iterable[Item | str]


class Proposed(Struct, frozen=True):
    number: int
    item: Item
    by: str | None


class Proposing(Struct, frozen=True):
    """`sent` is false while the host is away; the next sync sends them."""

    proposed: list[Item]
    listed_already: int
    sent: bool


class Curating(Syncing):
    def add_items(self, items: Items) -> list[Item]:
        """Add a file of items, or items and titles, to the catalogue. Returns those that were new."""
        with self._organising() as party:
            return publish_own_items(party, items_from(items, party.state.charter.kind))

    def propose(self, items: Iterable[Item | str] | None = None) -> Proposing:
        """Ask the organiser, under this member's name, to add items. Without `items`, the whole New list."""
        from likemind.community.cataloguing import Propose
        from likemind.node.steps import heed_ledger

        new_list = self.library.new_list()
        chosen = (
            new_list if items is None else _as_rated([items] if isinstance(items, str) else items, new_list)
        )
        with self._only_sync(), self.party() as party:
            if self.home.joined.leaving:
                raise NotReady("This member is leaving the community; run `likemind sync` to finish.")
            unlisted = party.commons.catalogue.unknown(chosen)
            waiting = {p.item.id for p in party.state.proposals.values() if p.member == party.key}
            fresh = [item for item in unlisted if item.id not in waiting]
            with party.database.transaction():
                entries = [party.queue(Propose(tuple(part))) for part in _entry_sized(fresh)]
            with suppress(Unreachable):
                party.follow()
                heed_ledger(self, party)  # the outbox may hold more than these
                refusals = party.deliver()
                if refusal := next((refusals[entry] for entry in entries if entry in refusals), None):
                    raise Refused(refusal)
            return Proposing(unlisted, len(chosen) - len(unlisted), not party.queued())

    def proposals(self) -> list[Proposed]:
        with self.party() as party:
            with suppress(Unreachable):
                party.follow()
            state = party.state
            return [
                Proposed(number, proposal.item, None if proposal.anonymous else state.label(proposal.member))
                for number, proposal in state.proposals.items()
            ]

    def admit(self, numbers: Iterable[int] | None = None) -> list[Item]:
        """Add the numbered proposals, or all of them, to the catalogue. Returns the items that were new."""
        with self._organising() as party:
            chosen = _proposal_numbers(party, numbers)
            new = party.commons.catalogue.unknown([party.state.proposals[number].item for number in chosen])
            publish_items(party, new)
            _settle(party, chosen)
        return new

    def decline(self, numbers: Iterable[int] | None = None) -> int:
        with self._organising() as party:
            chosen = _proposal_numbers(party, numbers)
            _settle(party, chosen)
        return len(chosen)

    @contextmanager
    def _organising(self) -> Iterator[Party]:
        """The organiser's access to the ledger, up to date, and safe from the steps of a running `serve`."""
        with self._only_sync(), self.party() as party:
            if not party.organises:
                raise Refused("Only the organiser can do that; ask them.")
            party.follow()
            party.deliver()
            party.read()
            yield party


def items_from(source: Items, kind: str) -> list[Item]:
    if isinstance(source, str | os.PathLike):
        from likemind.items.lists import read_catalogue

        return read_catalogue(source, kind)
    return [parse_item(item) if isinstance(item, str) else item for item in source]


def publish_own_items(party: Party, items: Sequence[Item]) -> list[Item]:
    """The organiser's items keep their own ids, even where the starter lists them. Returns the new ones."""
    from likemind.blobs.cid import cid_of
    from likemind.community.cataloguing import RenameItems, Renaming
    from likemind.community.wire import decode, encode

    catalogue = party.commons.catalogue
    renaming = catalogue.renaming_for(items, party.state.starter_items)
    for blob in map(encode, parts(renaming, limits.ADDITION_ITEMS)):
        decode(blob, Renaming, "An id")
        party.post(RenameItems(cid_of(blob)), [blob])
        party.read()
    new = catalogue.unknown(items)
    publish_items(party, new)
    return new


def publish_items(party: Party, items: Sequence[Item]) -> None:
    from likemind.blobs.cid import cid_of
    from likemind.community.cataloguing import AddItems
    from likemind.community.wire import decode, encode

    blobs = [(encode(part), len(part)) for part in parts(items, limits.ADDITION_ITEMS)]
    for blob, _ in blobs:
        # The catalogue is for ever, so an item that readers would refuse must never get in.
        decode(blob, list[Item], "An item")
    for blob, count in blobs:
        party.post(AddItems(cid_of(blob), party.state.catalogue_size, count), [blob])
    party.read()


def parts[T](whole: Sequence[T], size: int) -> list[Sequence[T]]:
    return [whole[start : start + size] for start in range(0, len(whole), size)]


def _entry_sized(items: Sequence[Item]) -> list[Sequence[Item]]:
    longest = max((len(msgpack.encode(item)) for item in items), default=1)
    return parts(items, max(1, min(limits.PROPOSAL_ITEMS, limits.ENTRY_BYTES // 2 // longest)))


def _as_rated(wanted: Iterable[Item | str], new_list: list[Item]) -> list[Item]:
    """A title on the New list brings along the year and the ids that its import gave it."""
    rated = Catalogue(Database(None))
    rated.extend(new_list)

    def described(text: str) -> Item:
        try:
            return new_list[rated.resolve(text)]
        except UnknownItem:
            return parse_item(text)

    return [described(item) if isinstance(item, str) else item for item in wanted]


def _proposal_numbers(party: Party, numbers: Iterable[int] | None) -> list[int]:
    waiting = party.state.proposals
    chosen = list(dict.fromkeys(waiting if numbers is None else numbers))
    for number in chosen:
        if number not in waiting:
            raise BadInput(f"No proposal has the number {number}; see `likemind catalogue proposals`.")
    return chosen


def _settle(party: Party, numbers: list[int]) -> None:
    from likemind.community.cataloguing import SettleProposals

    for part in parts(numbers, limits.SETTLED_PROPOSALS):
        party.post(SettleProposals(tuple(part)))
