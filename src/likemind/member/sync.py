"""One sync: everything that is due from this node, in order. `sync`, `serve` and the demo all run this."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial

from msgspec import Struct

from likemind.device.device import Calls, Device
from likemind.device.home import TO_THE_TERMS, Membership
from likemind.device.ports import when_overdue
from likemind.device.recovery import waits_for_members
from likemind.device.replica import EmbeddedLedger, Replica, Rewritten
from likemind.device.session import LedgerSession
from likemind.errors import (
    BadInput,
    LikemindError,
    NotReady,
    Refused,
    Step,
    StorageFailed,
    Unreachable,
    Untrustworthy,
)
from likemind.methods import DEFAULT_METHOD
from likemind.methods.registry import method_on, opt_in
from likemind.protocol.charter import FORMAT_VERSION
from likemind.protocol.fold import FORKED
from likemind.protocol.invites import public_url, web_url
from likemind.protocol.membership import Leave, Upgrade
from likemind.protocol.polls import Polls
from likemind.protocol.state import MAIN_TOPIC
from likemind.secure_sum.returning import charge_earlier_rounds
from likemind.secure_sum.spending import close_accounts
from likemind.secure_sum.trustee import DUTY, account_for_keys, destroy_every_key, do_trustee_steps, step_down
from likemind.secure_sum.voter import do_voter_steps, store_votes


class SyncReport(Struct, frozen=True):
    """`problems` are things that failed a check and were left out."""

    new_entries: int
    done: list[str]
    problems: list[str]


class LastSync(Struct, frozen=True):
    succeeded: float | None = None
    problems: list[str] = []


class Syncing(Calls):
    def sync(self, ready: bool = False, address: str | None = None, proxy: str | None = None) -> SyncReport:
        """Do what is due, once. `ready` lets a newcomer contribute without waiting a day.

        `address` or `proxy` says where the host is now, for a member who missed its move.
        """

        if address:
            remember_address(self.device, address)
        if proxy:
            remember_proxy(self.device, web_url(proxy))
        if ready and not self.home.joined.ready:
            self.home.change(ready=True)
        with self.device.sync_lock(), self._recording_failure():
            if self.home.joined.leaving:
                self.finish_leaving()
                return SyncReport(0, ["Left the community."], [])
            try:
                return self._sync([])
            except Rewritten:
                if (note := follow_the_resumed_ledger(self.device)) is None:
                    raise
            return self._sync([note])

    def _sync(self, notes: list[str]) -> SyncReport:
        with self.device.session() as session:
            known = session.public.replica.height
            if self.home.joined.invite:
                self._finish_joining(session)
            do_what_is_due(self.device, session)
            problems = list(dict.fromkeys(session.problems))
            self._record(problems)
            warnings = ledger_warnings(session, self.home.joined, known)
            return SyncReport(session.state.height - known, notes + session.notes, problems + warnings)

    @contextmanager
    def _recording_failure(self) -> Iterator[None]:
        def record(error: LikemindError) -> None:
            with suppress(StorageFailed):
                self._record([str(error)], succeeded=False)

        try:
            with when_overdue.set(record):
                yield
        except LikemindError as error:
            record(error)
            raise

    def _record(self, problems: list[str], succeeded: bool = True) -> None:
        """To the minute, so that `serve` does not write to the disk every second."""
        last = self.home.recall("last sync", LastSync) or LastSync()
        outcome = LastSync(self.device.clock() // 60 * 60 if succeeded else last.succeeded, problems)
        if outcome != last and self.home.membership:
            self.home.remember("last sync", outcome)

    def _finish_joining(self, session: LedgerSession) -> None:
        refusals = session.deliver()
        if session.key not in session.state.members:
            self.forget_community()
            raise Refused(next(iter(refusals.values()), "Joining did not finish; join again."))
        with self.home.database.transaction():
            if self.home.joined.returning:
                charge_earlier_rounds(self.device, session.state)
            self.home.change(invite=None, joined=self.device.clock())

    def finish_leaving(self) -> None:

        with self.device.session() as session:
            session.discard_all(but=DUTY)
            # A member who was revoked, or whose leaving was heard before, is refused and is out all the same.
            with suppress(Refused, Untrustworthy, NotReady):
                session.follow()
                if session.state.is_member(session.key):
                    step_down(session, self.device.randomness)
            account_for_keys(session)
            session.queue(Leave())
            session.send_last()
        self.forget_community()

    def forget_community(self) -> None:
        """Ratings and the budget stay."""

        community = self.home.joined.community
        self.device.unpin_all()
        with self.device.session() as session, self.home.database.transaction():
            session.discard_all()
            close_accounts(self.device)
            self.home.remember("last privacy", self.home.privacy)
            self.home.remember("membership", None)
            self.home.remember("last sync", None)
            store_votes(self.home, {})
            destroy_every_key(session)
        self.home.database.erase_deleted()
        self.device.drop_public_state(community)


def follow_the_resumed_ledger(device: Device) -> str | None:
    """Give up entries that a restored host went on without, if its organiser has signed that it may have.

    A finished round or poll is never undone.
    """
    with (
        device.session() as session,
        closing(Replica(None, session.public.community, device.fold())) as hosts,
    ):
        hosts.follow(session.ledger)
        mine, theirs = session.state, hosts.state
        shared = next(h for h in range(mine.height, -1, -1) if mine.head_at(h) == theirs.head_at(h))
        admitted = [height for entry, height in theirs.resumptions.items() if entry not in mine.resumptions]
        released = [
            {r.id for r in state.rounds.values() if r.phase == "released"} | state.part(Polls).counted()
            for state in (mine, theirs)
        ]
        if not any(height <= shared for height in admitted) or released[0] - released[1]:
            return None
        session.discard_all()
        # Positions in the catalogue may differ.
        device.library.forget_positions()
        device.drop_public_state(mine.community)
        device.public_state_of(mine.community).replica.follow(EmbeddedLedger(hosts, device.clock))
    lost = mine.height - shared
    return f"The host was restored, and went on without {lost:,} of the entries that this node had seen."


def ledger_warnings(session: LedgerSession, membership: Membership, after: int = 0) -> list[str]:
    """A chain orders whatever members send, but an honest host never lets an invalid entry in."""

    replica = session.public.replica
    if fork := replica.first_fault(after, FORKED):
        return [
            f"The author of entry {fork[0]} claims to have seen another history, so the ledger may be "
            "forked; compare heads with other members."
        ]
    if membership.chain is None and (invalid := replica.first_fault(after)):
        return [
            f"The host let in entry {invalid[0]}, which breaks the rules and was ignored; "
            f"tell other members. Its fault: {invalid[1]}"
        ]
    return []


MOST_PASSES = 40
ADDRESSES_KEPT = 4


def do_what_is_due(device: Device, session: LedgerSession) -> None:
    """A step sees the result of every entry queued before it, so the passes end when none queues any."""
    if waits_for_members(session):
        session.read()
        return
    session.follow()
    refused: set[str] = set()
    for _ in range(MOST_PASSES):
        if device.home.joined.leaving:
            return
        heed_ledger(device, session)
        if session.queued():
            refusals = set(session.deliver().values())
            session.notes += [f"An entry was not accepted. {reason}" for reason in refusals - refused]
            if refusals & refused:
                return
            refused |= refusals
            continue
        session.read()
        for step in _steps(device, session):
            step()
            if session.queued():
                break
        else:
            break
    membership = device.home.joined
    if membership.hosting or membership.servers.ipfs:  # nobody else holds any blobs
        session.blobs.retain(session.state.live_blobs())
    if session.organises:
        session.ledger.keep_allowlist(session.state, session.public.database)


def remember_address(device: Device, address: str) -> None:
    """Earlier addresses are kept, in case the new one is not in use yet."""
    url = public_url(address)
    others = (known for known in device.home.joined.addresses if known != url)
    device.home.change(addresses=(url, *others)[:ADDRESSES_KEPT])


def remember_proxy(device: Device, url: str) -> None:
    others = (known for known in device.home.joined.proxies if known != url)
    device.home.change(proxies=(url, *others)[:ADDRESSES_KEPT] if url else ())


def _steps(device: Device, session: LedgerSession) -> Iterator[Callable[[], None]]:
    membership, allowed = device.home.joined, session.state.charter.methods
    default = method_on(device, DEFAULT_METHOD)
    if session.organises and session.state.charter.format < FORMAT_VERSION:
        yield partial(_upgrade, session)
    # A round whose key is gone must end before this node, too, pays into it.
    yield partial(account_for_keys, session)
    yield partial(do_voter_steps, device.home, session)
    if not membership.unagreed:
        yield partial(default.sync, session, TO_THE_TERMS)
    yield partial(do_trustee_steps, session, membership.terms, device.randomness)
    if session.organises:
        yield partial(default.organise, session)
    for name in opt_in():
        if name in allowed or name in membership.sharing:
            yield partial(_run_method, device, session, name)


def _upgrade(session: LedgerSession) -> None:
    session.queue(Upgrade(FORMAT_VERSION))
    session.notes.append(f"Upgraded the community to format {FORMAT_VERSION}; members must upgrade Likemind.")


def _run_method(device: Device, session: LedgerSession, name: str) -> None:
    """One method's trouble must not hold up the others."""
    allowed, consent = name in session.state.charter.methods, device.consent(name)
    try:
        if allowed and session.organises:
            method_on(device, name).organise(session)
        if not (allowed and device.is_paused(name)) and not session.queued():
            if consent and name not in (shared := device.home.recall("ever shared", list[str]) or []):
                device.home.remember("ever shared", [*shared, name])
            method_on(device, name).sync(session, consent)
    except Unreachable, StorageFailed:
        raise
    except LikemindError as error:
        session.problems.append(f"{name}: {error}")


def heed_ledger(device: Device, session: LedgerSession) -> None:
    """Take up a new address or stricter terms. Under weaker ones, stop sharing, even what is queued."""
    state, membership = session.state, device.home.joined
    if not state.is_member(session.key):
        session.discard_all()
        account_for_keys(session)
        session.send_last()
        raise Refused(t"This member was revoked by the organiser; {Step('leave')}, and ask for a new invite.")
    if state.address and state.address not in membership.addresses:
        with suppress(BadInput):
            remember_address(device, state.address)
    if state.charter.proxy not in (membership.proxies or ("",)):
        remember_proxy(device, state.charter.proxy)
    # The organiser made these changes, and so has agreed to them.
    unagreed = () if session.organises else tuple(state.terms.weakenings(membership.terms))
    terms = membership.terms if unagreed else state.terms
    if (terms, unagreed) != (membership.terms, membership.unagreed):
        device.home.change(terms=terms, unagreed=unagreed)
        if unagreed:
            session.notes.append(
                f"Sharing has stopped, because {'; '.join(unagreed)}. It resumes once you agree."
            )
    strangers = device.unaccepted(state.trustees)
    if strangers and None not in state.seats and strangers != device.home.recall("told of", list[bytes]):
        device.home.remember("told of", strangers)
        session.notes.append("Nothing is contributed until you have read who the trustees are, and agreed.")
    for name, consent in membership.sharing.items():
        if unagreed or consent.revision != state.revisions.get(name, 0):
            session.discard(name)
    round = state.live_round(MAIN_TOPIC)
    if unagreed or strangers or round is None or round.phase == "keys":
        session.discard(DEFAULT_METHOD)
