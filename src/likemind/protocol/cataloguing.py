"""The rules of the catalogue. Its items travel in blobs; the fold only counts them."""

from typing import Annotated

from msgspec import Meta

from likemind import limits
from likemind.catalogue.item import Item, ItemId, Revision
from likemind.protocol.entries import Act, Action, require
from likemind.protocol.state import Addition, Proposal, State, Update
from likemind.protocol.wire import Cid, Count

Renaming = Annotated[list[tuple[Count, ItemId]], Meta(max_length=limits.ADDITION_ITEMS)]
"""Positions in the catalogue, each with its new id."""
Revisions = Annotated[list[Revision], Meta(max_length=limits.ADDITION_ITEMS)]


class AddItems(Action, frozen=True):
    """`first` is the position of the first item, so that two additions made at once cannot overlap."""

    by = "organiser"
    blob: Cid
    first: Count
    items: Annotated[int, Meta(ge=1, le=limits.ADDITION_ITEMS)]

    def apply(self, state: State, act: Act) -> None:
        require(self.first == state.catalogue_size, "The catalogue grew meanwhile; run the command again.")
        require(
            self.first + self.items <= limits.CATALOGUE_ITEMS,
            f"A catalogue holds at most {limits.CATALOGUE_ITEMS:,} items; add fewer.",
        )
        state.additions.append(Addition(self.blob, self.items))
        state.catalogue_size += self.items


class RenameItems(Action, frozen=True):
    """The blob holds a `Renaming`, by which an app's own ids take the place of a starter's."""

    by = "organiser"
    blob: Cid

    def apply(self, state: State, act: Act) -> None:
        state.renamings.append(self.blob)


class ReviseItems(Action, frozen=True):
    """The blobs hold `Revisions`, of which there are `revisions` in all.

    With `afresh` they apply to the items as they were added, so that nobody needs the earlier ones again.
    """

    by, since_format = "organiser", 2
    blobs: Annotated[tuple[Cid, ...], Meta(max_length=limits.CATALOGUE_ITEMS // limits.ADDITION_ITEMS)]
    revisions: Count
    afresh: bool = False

    def apply(self, state: State, act: Act) -> None:
        kept = [] if self.afresh else state.updates
        require(len(kept) < limits.LIVE_UPDATES, "The catalogue's revisions must start afresh.")
        step = state.updates[-1].step + 1 if state.updates else 1
        state.updates = [*kept, Update(step, self.blobs, self.revisions, self.afresh, state.catalogue_size)]


class PublishStarter(Action, frozen=True):
    by = "organiser"
    blob: Cid

    def apply(self, state: State, act: Act) -> None:
        state.starter, state.starter_items = self.blob, state.catalogue_size


class Propose(Action, frozen=True):
    """`anonymous` marks items that reached the organiser over the overlay."""

    items: Annotated[tuple[Item, ...], Meta(min_length=1, max_length=limits.PROPOSAL_ITEMS)]
    anonymous: bool = False

    def apply(self, state: State, act: Act) -> None:
        member = state.members[act.author]
        require(
            not self.anonymous or act.author == state.organiser, "A member proposes under their own name."
        )
        require(
            member.open_proposals + len(self.items) <= limits.OPEN_PROPOSALS,
            f"A member may have {limits.OPEN_PROPOSALS:,} proposals waiting; ask the organiser about them.",
        )
        member.open_proposals += len(self.items)
        for item in self.items:
            state.proposals_made += 1
            state.proposals[state.proposals_made] = Proposal(act.author, item, self.anonymous)


class SettleProposals(Action, frozen=True):
    """Takes proposals off the list, whether they were admitted or declined."""

    by = "organiser"
    numbers: Annotated[tuple[Count, ...], Meta(max_length=limits.SETTLED_PROPOSALS)]

    def apply(self, state: State, act: Act) -> None:
        for number in self.numbers:
            if proposal := state.proposals.pop(number, None):
                state.members[proposal.member].open_proposals -= 1


ACTIONS = (AddItems, RenameItems, ReviseItems, PublishStarter, Propose, SettleProposals)
