"""The catalogue's growth: the organiser adds items, and decides on members' proposals."""

import os
import time
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from likemind import limits
from likemind.catalogue.catalogue import Catalogue
from likemind.catalogue.changes import renaming_for, revised_by, revisions_to, unknown
from likemind.catalogue.formats import Listing
from likemind.catalogue.item import Item, alphabetical, parse_item
from likemind.catalogue.matching import Fit
from likemind.device.device import Calls
from likemind.device.session import LedgerSession
from likemind.errors import BadInput, Parameter, Step
from likemind.protocol.cataloguing import (
    AddItems,
    RenameItems,
    Renaming,
    ReviseItems,
    Revisions,
    SettleProposals,
)
from likemind.protocol.charter import FORMAT_VERSION
from likemind.protocol.membership import Upgrade
from likemind.protocol.wire import chunks, cid_of, decode, encode

Items = str | os.PathLike[str] | Iterable[Item | str | os.PathLike[str]]

_MISUSES_NAMED = 5


class CatalogueChange(Struct, frozen=True):
    """`updated` counts entries with new facts, a correction or a new id. `notes` say how files were read."""

    added: list[Item]
    updated: int
    catalogue: int
    notes: list[str]


class Curating(Calls):
    def add_items(self, items: Items) -> list[Item]:
        """As `update_catalogue`, but returns only the items that were new."""
        return self.update_catalogue(items).added

    def update_catalogue(self, items: Items, most_titles: int | None = None) -> CatalogueChange:
        """Add files of items, or items and titles, and bring the entries that they describe up to date.

        A file adds its `most_titles` with most votes: by default 20,000 of IMDb's, and all of others.
        """
        check_most_titles(most_titles)
        with self.device.organising() as session:
            kind, listed = session.state.charter.kind, session.public.catalogue.outside_ids()
        # Large files take a while, in which the host must go on.
        listing = listing_from(items, kind, most_titles, listed, time.gmtime(self.device.clock()).tm_year)
        with self.device.organising() as session:
            return publish_listing(session, listing)

    def admit(self, numbers: Iterable[int] | None = None) -> list[Item]:
        """Add the numbered proposals, or all of them, to the catalogue. Returns the items that were new."""
        with self.device.organising() as session:
            chosen = _proposal_numbers(session, numbers)
            # Votes would put a title on everyone's list, so they are not taken on a member's word.
            items = (replace(session.state.proposals[number].item, votes=0, mean=None) for number in chosen)
            # A proposer's node leaves out what fits loosely, unless its member has said that it is another.
            new = unknown(session.public.catalogue, alphabetical(items), least=Fit.TITLE)
            publish_items(session, new)
            _settle(session, chosen)
        return new

    def decline(self, numbers: Iterable[int] | None = None) -> int:
        with self.device.organising() as session:
            chosen = _proposal_numbers(session, numbers)
            _settle(session, chosen)
        return len(chosen)


def listing_from(
    source: Items, kind: str, most_titles: int | None, listed: Collection[str], year: int
) -> Listing:
    """Among several, a text is a title and a path is a file. `listed` are the catalogue's outside ids."""
    given = [Path(source)] if isinstance(source, str | os.PathLike) else list(source)
    listing, items = (
        Listing(),
        [parse_item(i) if isinstance(i, str) else i for i in given if isinstance(i, str | Item)],
    )
    if paths := [each for each in given if isinstance(each, os.PathLike)]:
        from likemind.catalogue.formats.lists import read_catalogue

        listing = read_catalogue([*paths], kind, most_titles, listed, year)
    listing.include(Listing(items, items))
    return listing


def check_most_titles(most_titles: int | None) -> None:
    if most_titles is not None and not 1 <= most_titles <= limits.CATALOGUE_ITEMS:
        raise BadInput(t"{Parameter('most_titles')} is out of range; give 1 to {limits.CATALOGUE_ITEMS:,}.")


def publish_listing(session: LedgerSession, listing: Listing) -> CatalogueChange:
    """The organiser's items keep their own ids, even where the starter lists them."""
    catalogue = session.public.catalogue
    # The catalogue is for ever, so nothing is sent unless readers would take all of it.
    decode(encode(listing), list[Item], "An item")
    renaming = renaming_for(catalogue, listing, session.state.starter_items)
    accepted = _given_labels(session, listing, {id for _, id in renaming})
    for blob in map(encode, chunks(renaming, limits.ADDITION_ITEMS)):
        decode(blob, Renaming, "An id")
        session.post(RenameItems(cid_of(blob)), [blob])
        session.read()
    revised, misused = revised_by(catalogue, listing.facts, accepted)
    if revised:
        _publish_revisions(session, revised)
    new = unknown(catalogue, listing)
    publish_items(session, new)
    notes = listing.notes + [_on_misuse(catalogue, item) for item in misused[:_MISUSES_NAMED]]
    if len(misused) > _MISUSES_NAMED:
        notes.append(f"So it is with {len(misused) - _MISUSES_NAMED:,} more ids.")
    return CatalogueChange(new, len(revised.keys() | dict(renaming).keys()), len(catalogue), notes)


def _given_labels(session: LedgerSession, listing: Listing, new_ids: Collection[str]) -> dict[str, str]:
    """The label with which each id came to an entry. Only a change to that is a correction."""
    database, community = session.database, session.state.community
    rows = [(community, item.id, item.label) for item in reversed(listing) if item.id in new_ids]
    told = [(community, item.id, item.label) for item in listing.facts if item.is_named_twice]
    with database.transaction():
        database.run_many("DELETE FROM given_labels WHERE community = ? AND id = ? AND label != ?", told)
        database.run_many("REPLACE INTO given_labels VALUES (?, ?, ?)", rows)
    return dict(database.rows("SELECT id, label FROM given_labels WHERE community = ?", community))


def _publish_revisions(session: LedgerSession, revised: dict[int, Item]) -> None:
    """Only what changed, until a newcomer would fetch twice as much as one revision for each item."""
    catalogue, live = session.public.catalogue, session.state.updates
    changes, whole = (revisions_to(catalogue, revised, afresh) for afresh in (False, True))
    piled_up = sum(update.revisions for update in live) + len(changes)
    afresh = len(live) >= limits.LIVE_UPDATES or piled_up > 2 * len(whole)
    revisions = whole if afresh else changes
    blobs = list(map(encode, chunks(revisions, limits.ADDITION_ITEMS)))
    for blob in blobs:
        decode(blob, Revisions, "An item")
    if session.state.is_first_format:
        session.post(Upgrade(FORMAT_VERSION))
    session.post(ReviseItems(tuple(map(cid_of, blobs)), len(revisions), afresh), blobs)
    session.read()


def _on_misuse(catalogue: Catalogue, item: Item) -> str:
    [held] = catalogue.get([catalogue.holder(item.id) or 0])
    return f"The id {item.id} stays with {held.label}, since {item.label} seems to be another work."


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
