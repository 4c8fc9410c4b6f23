"""The New list on its anonymous way to the organiser, who puts it on the ledger for a decision."""

from likemind import limits
from likemind.catalogue.changes import unknown
from likemind.catalogue.item import Item, alphabetical, make_item
from likemind.database import Database
from likemind.device.session import LedgerSession
from likemind.methods.neighbours import schemas
from likemind.methods.neighbours.overlay.limits import MAX_MESSAGE_BYTES
from likemind.methods.neighbours.records import decode, encode
from likemind.methods.neighbours.settings import MOST_PROPOSALS_AT_ONCE, MOST_WAITING_PROPOSALS
from likemind.protocol.cataloguing import Propose
from likemind.protocol.wire import chunks

LONG_ENOUGH = 10
OLD_ENOUGH = 7 * limits.DAY
# Any other id would show which service the member imported from.
_COMMON_IDS = ("imdb:", "tmdb:", "tmdb-tv:", "isbn:")


class Proposer:
    def __init__(self, database: Database, community: bytes) -> None:
        self._database, self._community = database, community
        database.ensure(schemas.PROPOSALS)

    def follow(self, new_list: list[Item], now: float) -> None:
        """Note how long each item has waited. One that has left the list is no longer sent."""
        listed = {encode(item): item.label for item in map(_impersonal, new_list)}
        query = "SELECT message FROM neighbours_proposed WHERE community = ?"
        known = {message for (message,) in self._database.rows(query, self._community)}
        fresh = [message for message in listed.keys() - known if len(message) <= MAX_MESSAGE_BYTES]
        gone = [(self._community, message) for message in known - listed.keys()]
        self._database.run_many(
            "INSERT OR IGNORE INTO neighbours_proposed VALUES (?, ?, ?, ?, 0, 0)",
            [(self._community, message, listed[message], now) for message in fresh],
        )
        where = "WHERE community = ? AND message = ? AND NOT delivered"
        self._database.run_many(f"DELETE FROM neighbours_proposed {where} AND NOT sent", gone)
        self._database.run_many(f"UPDATE neighbours_proposed SET delivered = 1 {where}", gone)

    def waiting(self) -> list[tuple[bytes, float, bool]]:
        query = (
            "SELECT message, since, sent FROM neighbours_proposed WHERE community = ? AND NOT delivered "
            "ORDER BY message"
        )
        return self._database.rows(query, self._community)

    def due(self, now: float) -> list[bytes]:
        waiting = self.waiting()
        ripe = len(waiting) >= LONG_ENOUGH or any(
            sent or since + OLD_ENOUGH <= now for _, since, sent in waiting
        )
        return [message for message, _, _ in waiting[:MOST_PROPOSALS_AT_ONCE]] if ripe else []

    def mark_sent(self, messages: list[bytes], delivered: bool) -> None:
        self._database.run_many(
            "UPDATE neighbours_proposed SET sent = 1, delivered = ? WHERE community = ? AND message = ?",
            [(delivered, self._community, message) for message in messages],
        )


def labels_proposed(database: Database) -> list[str]:
    database.ensure(schemas.PROPOSALS)
    rows = database.rows("SELECT DISTINCT label FROM neighbours_proposed WHERE sent ORDER BY label")
    return [label for (label,) in rows]


def post_arrivals(session: LedgerSession, messages: list[bytes]) -> None:
    """Propose what arrived, as far as the ledger's list has room. The rest waits at the host."""
    database, state = session.database, session.state
    database.ensure(schemas.PROPOSALS)
    waiting = database.value("SELECT count(*) FROM neighbours_arrived WHERE community = ?", state.community)
    valid = [(state.community, message) for message in messages if decode(message, Item)]
    room = limits.OPEN_PROPOSALS - state.members[session.key].open_proposals
    if not (valid or (waiting and room)):
        return
    with database.transaction():
        kept = valid[: max(0, MOST_WAITING_PROPOSALS - waiting)]
        database.run_many("INSERT OR IGNORE INTO neighbours_arrived VALUES (?, ?)", kept)
        query = (
            "SELECT community, message FROM neighbours_arrived WHERE community = ? ORDER BY message LIMIT ?"
        )
        taken = database.rows(query, state.community, room)
        database.run_many("DELETE FROM neighbours_arrived WHERE community = ? AND message = ?", taken)
        proposed = {proposal.item.label for proposal in state.proposals.values()}
        unlisted = unknown(session.public.catalogue, (decode(message, Item) for _, message in taken))
        fresh = alphabetical(item for item in unlisted if item.label not in proposed)
        for part in chunks(fresh, limits.PROPOSAL_ITEMS):
            session.queue(Propose(tuple(part), anonymous=True))
    if fresh:
        session.notes.append(f"Anonymous proposals arrived: {len(fresh):,}.")


def _impersonal(item: Item) -> Item:
    if not item.title:
        return Item(item.id, kind=item.kind, ids=item.ids)
    ids = [each for each in item.ids if each.startswith(_COMMON_IDS)]
    id = item.id if item.has_own_id else ""
    return make_item(id, item.title, item.year, creator=item.creator, kind=item.kind, ids=ids)
