"""Keeps the directory current: through the host, and among relays while the host is away."""

import asyncio
import itertools
import math

from .circuits import Paths
from .context import Context, expect
from .directory import Directory
from .keys import pack_address, unpack_address
from .limits import MAX_PRESENCE_SECONDS
from .links import Link, Links
from .statements import Presence
from .wire import Announce, Answer, Browse, Done, Dropped, Presences

SHORTEST_PRESENCE_SECONDS = 300
CONTACTS_TRIED_AT_ONCE = 3
CONTACTS_REMEMBERED = 32


class Gossip:
    def __init__(self, context: Context, directory: Directory, links: Links, paths: Paths) -> None:
        # Whether any member answered the latest refresh.
        self.in_touch = False
        self._context = context
        self._directory = directory
        self._links = links
        self._paths = paths
        self._bookmarks: dict[bytes, int] = {}
        self._serials = itertools.count()
        self._presence: Presence | None = None
        self._signed = b""
        self._contact: Link | None = None
        self._refreshing: asyncio.Task[None] | None = None
        self._guard_visits: dict[bytes, asyncio.Task[Link | None]] = {}
        rows = context.database.rows("SELECT member, address FROM overlay_contacts")
        links.remembered = {member: unpack_address(address) for member, address in rows}
        links.handlers |= {Announce: self._on_announce, Browse: self._on_browse}

    async def refresh(self) -> None:
        if self._refreshing is None or self._refreshing.done():
            self._refreshing = self._context.spawn(self._refresh())
        await asyncio.shield(self._refreshing)

    def start_over(self) -> None:
        """After a change of roster: presences that were refused before may be members' now."""
        self._bookmarks.clear()

    async def reach(self, member: bytes) -> Link:
        """An origin may know of a relay sooner than its hops do."""
        members = self._context.members
        if member in members.keys and member != members.host and not self._directory.find(member):
            await self.refresh()
        return await self._links.to(member)

    def remember_contacts(self) -> None:
        """So that the next run can join while the host is away."""
        guards = self._paths.guards
        presences = map(self._directory.find, [*guards, *self._paths.relays()[:CONTACTS_REMEMBERED]])
        known = {guard: self._links.remembered[guard] for guard in self._remembered_guards()}
        known |= {it.member: unpack_address(it.address) for it in presences if it and it.address}
        rows = [(member, pack_address(address)) for member, address in known.items()]
        if not known.items() <= self._links.remembered.items():
            with self._context.database.transaction():
                self._context.database.run("DELETE FROM overlay_contacts")
                self._context.database.run_many("INSERT INTO overlay_contacts VALUES (?, ?)", rows)
            self._links.remembered = known

    async def depart(self) -> None:
        if self._presence and self._contact:
            self._declare(None, self._presence.introducer)
            told = self._context.spawn(self._announce(self._contact))
            await asyncio.wait([told], timeout=self._context.settings.patience)

    async def _refresh(self) -> None:
        context = self._context
        if context.serving and context.me == context.members.host:
            self.in_touch = True
            return
        # The guard knows that this node is online anyway. It makes up for a host that hides relays, and
        # being asked before the host answers, it cannot be hidden itself.
        guard = self._paths.kept_guard() or next(iter(self._remembered_guards()), None)
        # One that has not answered the last refresh yet has been waited for already.
        is_overdue = guard in self._guard_visits and not self._guard_visits[guard].done()
        if guard and not is_overdue:
            self._guard_visits[guard] = context.spawn(self._visit(guard))
        second = self._guard_visits[guard] if guard else None
        contact = await self._visit(context.members.host)
        if contact is None and second and not context.serving:
            # Any other relay would learn that this node is online, and may then see its lookups.
            contact = await second
        self._contact = contact or await self._visit_any()
        self.in_touch = self._contact is not None
        if self._contact and context.relaying:
            await self._renew(self._contact)
        if second and not is_overdue:
            await asyncio.wait([second], timeout=context.settings.patience)

    def _remembered_guards(self) -> list[bytes]:
        known = self._links.remembered.keys() & self._context.members.keys.keys()
        return [guard for guard in self._paths.guards if guard in known]

    async def _visit_any(self) -> Link | None:
        context, links = self._context, self._links
        known = {*self._paths.relays(), *links.remembered, *context.members.addresses}
        known &= context.members.keys.keys() - {context.me, context.members.host}
        others = [member for member in sorted(known) if not links.is_silent(member)]
        context.random.shuffle(others)
        # Most contacts from an earlier run may be gone, and a dial costs little.
        count = CONTACTS_TRIED_AT_ONCE if self._paths.relays() else CONTACTS_REMEMBERED
        dials = [context.spawn(context.attempt(links.to(member))) for member in others[:count]]
        for dial in asyncio.as_completed(dials):
            if (link := await dial) and await self._visit(link.member):
                return link
        return None

    async def _visit(self, member: bytes) -> Link | None:
        """Reads a member's directory. One that has restarted ignores its old link, so it is dialled again."""
        was_linked = self._links.is_linked(member)
        link = await self._context.attempt(self._read(member))
        if link is None and was_linked:
            return await self._context.attempt(self._read(member))
        return link

    async def _read(self, member: bytes) -> Link:
        link = await self._links.to(member)
        # No honest directory has more pages than there are members.
        pages_left = len(self._context.members.keys)
        while pages_left > 0:
            marks = (await self._browse(link, self._bookmarks.get(member, 0))).marks
            await asyncio.gather(*(self._browse(link, mark) for mark in marks[:-1]))
            if marks:
                self._bookmarks[member] = marks[-1]
            pages_left = pages_left - len(marks) if len(marks) > 1 else 0
        return link

    async def _browse(self, link: Link, after: int) -> Presences:
        page = expect(await self._links.ask(link, Browse(after)), Presences)
        for presence in page.presences:
            try:
                self._directory.add(presence)
            except Dropped as error:
                self._context.dropped[error.fault] += 1
        return page

    async def _renew(self, contact: Link) -> None:
        old, hub = self._presence, self._choose_hub()
        introducer = (await self._context.attempt(self._links.to(hub)) if hub else None) or contact
        address = (contact.session and contact.session.seen_at) or (old and old.address)
        if not address:
            return
        changed = old is None or (old.address, old.introducer) != (address, introducer.member)
        if changed or (old and old.expires - self._context.now() < self._lifetime() * 2 / 3):
            self._declare(address, introducer.member)
            self._links.introducers.add(introducer.member)
        # Also what keeps the way back from the introducer open through NAT.
        await asyncio.gather(*map(self._announce, {contact, introducer}))

    def _choose_hub(self) -> bytes | None:
        """An introducer sees who dials the relays that it serves, so no one node should serve them all.

        The host serves only √n hubs, and they share out the rest. Hubs are ranked by the ends of their ids,
        so that they are not the storers of the same buckets.
        """
        online = sorted(self._directory.online(), key=lambda member: member[::-1])
        hubs, me = online[: math.isqrt(len(online))], self._context.me
        hubs = [hub for hub in hubs if not self._links.is_silent(hub)]
        if not hubs or me[::-1] <= hubs[-1][::-1]:
            return None
        kept = self._presence and self._presence.introducer
        return kept if kept in hubs else self._context.random.choice(hubs)

    async def _announce(self, link: Link) -> None:
        await self._context.attempt(self._links.ask(link, Announce(self._signed)))

    def _declare(self, address: bytes | None, introducer: bytes) -> None:
        context = self._context
        expires = int(context.now() + self._lifetime())
        self._presence = Presence(context.me, context.run, next(self._serials), expires, address, introducer)
        self._signed = context.sign(self._presence)
        self._directory.add(self._signed)

    def _lifetime(self) -> float:
        """Longer in a larger overlay, so that renewals cost each node the same."""
        return min(max(SHORTEST_PRESENCE_SECONDS, 2 * len(self._directory.online())), MAX_PRESENCE_SECONDS)

    async def _on_announce(self, link: Link, ask: Announce) -> Answer:
        self._directory.add(ask.presence)
        return Done()

    async def _on_browse(self, link: Link, ask: Browse) -> Answer:
        return self._directory.page(ask.after)
