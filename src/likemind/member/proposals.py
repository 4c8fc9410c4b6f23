"""Asking the organiser to add items to the catalogue."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from msgspec import Struct, msgpack

from likemind import limits
from likemind.catalogue.catalogue import Catalogue, UnknownItem
from likemind.catalogue.changes import unknown
from likemind.catalogue.item import Item, alphabetical, parse_item
from likemind.database import Database
from likemind.device.device import Calls
from likemind.errors import NotReady, Refused, Step, Unreachable
from likemind.member.sync import heed_ledger
from likemind.protocol.cataloguing import Propose
from likemind.protocol.wire import chunks


class Proposed(Struct, frozen=True):
    number: int
    item: Item
    by: str | None


class Proposing(Struct, frozen=True):
    """`sent` is false while the host is away; the next sync sends them."""

    proposed: list[Item]
    listed_already: int
    sent: bool


class Proposals(Calls):
    def propose(self, items: Iterable[Item | str] | None = None) -> Proposing:
        """Ask the organiser, under this member's name, to add items. Without `items`, the whole New list."""

        new_list = self.device.library.new_list()
        chosen = (
            new_list if items is None else _as_rated([items] if isinstance(items, str) else items, new_list)
        )
        with self.device.sync_lock(), self.device.session() as session:
            if self.home.joined.leaving:
                raise NotReady(t"This member is leaving the community; {Step('sync')} to finish.")
            # The member has said of these that they are none of the items that look like them.
            apart = [work.described for work in self.device.library.unlisted() if work.rejected]
            rest = unknown(
                session.public.catalogue, alphabetical(item for item in chosen if item not in apart)
            )
            unlisted = alphabetical([item for item in chosen if item in apart] + rest)
            waiting = {p.item.id for p in session.state.proposals.values() if p.member == session.key}
            fresh = [item for item in unlisted if item.id not in waiting]
            with session.database.transaction():
                entries = [session.queue(Propose(tuple(part))) for part in _entry_sized(fresh)]
            with suppress(Unreachable):
                session.follow()
                heed_ledger(self.device, session)  # the outbox may hold more than these
                refusals = session.deliver()
                if refusal := next((refusals[entry] for entry in entries if entry in refusals), None):
                    raise Refused(refusal)
            return Proposing(unlisted, len(chosen) - len(unlisted), not session.queued())

    def proposals(self) -> list[Proposed]:
        with self.device.session() as session:
            with suppress(Unreachable):
                session.follow()
            state = session.state
            return [
                Proposed(number, proposal.item, None if proposal.anonymous else state.label(proposal.member))
                for number, proposal in state.proposals.items()
            ]


def _entry_sized(items: Sequence[Item]) -> list[Sequence[Item]]:
    longest = max((len(msgpack.encode(item)) for item in items), default=1)
    return chunks(items, max(1, min(limits.PROPOSAL_ITEMS, limits.ENTRY_BYTES // 2 // longest)))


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
