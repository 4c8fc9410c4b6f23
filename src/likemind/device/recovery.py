"""A host that was restored from a backup catches up from its members' verified copies.

Until it has heard from them it orders no new entry, which would fork the ledger.
"""

from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from likemind import limits
from likemind.device.ports import Blobs, Offer, Wants
from likemind.device.public_state import PublicState
from likemind.device.replica import Gap, Replica
from likemind.device.session import LedgerSession
from likemind.errors import NotReady, Refused, Step
from likemind.protocol.charter import FORMAT_VERSION
from likemind.protocol.membership import Resume, Upgrade
from likemind.protocol.state import CLOCK_JITTER, MAIN_TOPIC, State

# From the first member heard, the host waits for as long as its backup was old, within these bounds.
SHORTEST_WAIT, LONGEST_WAIT = 600, 3 * limits.DAY
# A backup this young is that of a host being moved.
FRESH_SECONDS = 3600


class SpareBlobs(Blobs):
    """Keeps a copy of what passes through it, the latest that are live, in case the host loses its own."""

    def __init__(self, blobs: Blobs, public: PublicState, member: bytes) -> None:
        self._blobs, self._public, self._member = blobs, public, member
        self._sent: set[str] = set()  # and so not yet live

    def put(self, data: bytes) -> str:
        self._sent.add(cid := self._blobs.put(data))
        self._keep(cid, data)
        return cid

    def get(self, cid: str, limit: int = limits.BLOB_BYTES) -> bytes:
        self._keep(cid, data := self._blobs.get(cid, limit))
        return data

    def _keep(self, cid: str, data: bytes) -> None:
        database, room = self._public.database, limits.SPARE_BLOB_BYTES - len(data)
        worthy = _worth_a_spare(self._public.replica.state, self._member) | self._sent
        if cid not in worthy or room < 0:
            return
        with database.transaction():
            for old, size in database.rows("SELECT cid, length(blob) FROM spare_blobs ORDER BY rowid DESC"):
                if old not in worthy or (room := room - size) < 0:
                    database.run("DELETE FROM spare_blobs WHERE cid = ?", old)
            database.run("REPLACE INTO spare_blobs VALUES (?, ?)", cid, data)


def _worth_a_spare(state: State, member: bytes) -> set[str]:
    """Only trustees spend room on sums before the latest."""
    older = [round for round in state.rounds_on(MAIN_TOPIC) if round.phase == "released"][:-1]
    spent = (round.live_blobs() for round in older if member not in state.seats)
    return state.live_blobs().difference(*spent)


def waits_for_members(session: LedgerSession) -> bool:
    """Every sync's first step. A member gives a restored host what it lacks, and the host may go on."""
    if gap := session.public.replica.gap:
        if gap.is_waiting and _has_waited_enough(session, gap):
            resume(session)
            return False
        return gap.is_waiting
    wants, replica = session.ledger.offer(Offer()), session.public.replica
    with suppress(Refused):  # the host has taken another member's copy, which differs
        while wants and wants.is_waiting and (start := wants.height) < replica.height:
            wants = session.ledger.offer(Offer(start, replica.records(start)))
            if wants and wants.height <= start:
                break
    if wants is None:
        return False
    wanted = set(wants.blobs)
    for (cid,) in session.public.database.rows("SELECT cid FROM spare_blobs"):
        if cid in wanted:
            session.blobs.put(
                session.public.database.value("SELECT blob FROM spare_blobs WHERE cid = ?", cid)
            )
    if wants.is_waiting:
        session.ledger.offer(Offer(is_all=True))
        session.follow()
        session.notes.append(
            "The host was restored and waits for other members; what is due goes afterwards."
        )
    return wants.is_waiting


def take_offer(
    original: Replica, member: bytes, offer: Offer, held: Callable[[], set[str]] | None, now: float
) -> Wants | None:
    """At the host. `held` lists its blobs, unless they are kept elsewhere."""
    with original.writing():
        if (gap := original.gap) is None:
            return None
        if gap.is_waiting and offer.records:
            if offer.start > original.height or offer.records[-1].time > now + CLOCK_JITTER:
                raise Refused("Those records cannot be this host's.")
            original.take_page(offer.start, offer.records)
            # No honest host has ever let in an invalid entry, so a stranger has nothing to add.
            if original.first_fault(gap.height):
                raise Refused("Those records break the community's rules.")
        if gap.is_waiting and offer.is_all and original.state.is_member(member):
            original.gap = replace(gap, heard=gap.heard | {member}, first_heard=gap.first_heard or now)
        lacking = sorted(original.state.live_blobs() - held()) if held else []
        if not (gap.is_waiting or lacking):
            original.gap = None
        return Wants(original.height, gap.is_waiting, lacking[: limits.WANTED_BLOBS])


def unheard(session: LedgerSession) -> list[bytes]:
    """The members for whom a restored host still waits."""
    gap = session.public.replica.gap
    return [
        key
        for key in session.state.active_members()
        if gap and gap.is_waiting and key not in {*gap.heard, session.key}
    ]


def resume_for_an_act(session: LedgerSession) -> None:
    """An organiser who acts has chosen to go on, unless they may not know that entries are still missing."""
    if (gap := session.public.replica.gap) and gap.is_waiting:
        if gap.age > FRESH_SECONDS and not gap.heard and unheard(session):
            raise NotReady(
                t"This host was restored, and no member has brought it what happened since its backup; "
                t"{Step('serve')} until one has synced, or to go on without that {Step('resume')}."
            )
        resume(session)


def resume(session: LedgerSession) -> None:
    replica = session.public.replica
    # The entry must be the first of the new history, or a member could be left on the old with no way over.
    with replica.writing():
        if not ((gap := replica.gap) and gap.is_waiting):
            raise NotReady("This host is not waiting for its members, so there is nothing to resume.")
        if replica.height > gap.height:
            for round in session.state.rounds.values():
                if round.phase in ("closed", "acknowledged"):  # the original may have given its share
                    session.database.run("DELETE FROM round_keys WHERE round = ?", round.id)
        replica.gap = replace(gap, is_waiting=False)
        if session.state.is_first_format:
            session.post(Upgrade(FORMAT_VERSION))
        session.post(Resume(gap.height))
    session.notes.append(f"Went on, with {replica.height - gap.height - 1:,} entries that the backup lacked.")


def _has_waited_enough(session: LedgerSession, gap: Gap) -> bool:
    wait = min(max(gap.age, SHORTEST_WAIT), LONGEST_WAIT)
    return not unheard(session) or (
        gap.first_heard is not None and abs(session.clock() - gap.first_heard) >= wait
    )
