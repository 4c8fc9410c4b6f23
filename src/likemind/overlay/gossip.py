"""Keeps the directory current: through the host, and among relays while the host is away."""

import asyncio
import itertools

from likemind.limits.overlay import MAX_PRESENCE_SECONDS
from likemind.overlay.calls import expect
from likemind.overlay.context import Context
from likemind.overlay.directory import Directory
from likemind.overlay.links import Link, Links
from likemind.overlay.paths import Paths
from likemind.overlay.roster import unpack_address
from likemind.overlay.statements import Presence
from likemind.overlay.wire import Announce, Answer, Browse, Done, Dropped, Presences

SHORTEST_PRESENCE_SECONDS = 300
CONTACTS_TRIED_AT_ONCE = 3
CONTACTS_REMEMBERED = 32
SCHEMA = "CREATE TABLE IF NOT EXISTS overlay_contacts (member BLOB PRIMARY KEY, address BLOB NOT NULL)"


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
        self._refreshing: asyncio.Task[None] | None = None
        context.database.ensure(SCHEMA)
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
        presences = map(self._directory.find, self._paths.relays()[:CONTACTS_REMEMBERED])
        rows = {it.member: it.address for it in presences if it and it.address}
        known = {member: unpack_address(address) for member, address in rows.items()}
        if not known.items() <= self._links.remembered.items():
            with self._context.database.transaction():
                self._context.database.run("DELETE FROM overlay_contacts")
                self._context.database.run_many("INSERT INTO overlay_contacts VALUES (?, ?)", rows.items())
            self._links.remembered = known

    async def depart(self) -> None:
        if presence := self._presence:
            self._declare(None, presence.introducer)
            farewell = self._links.call(presence.introducer, Announce(self._signed), Done)
            told = self._context.spawn(self._context.attempt(farewell))
            await asyncio.wait([told], timeout=self._context.settings.patience)

    async def _refresh(self) -> None:
        context = self._context
        host, guard = context.members.host, self._paths.kept_guard()
        # The guard knows that this node is online anyway, and makes up for a host that hides relays.
        second = context.spawn(self._try(guard)) if guard else None
        self.in_touch = context.me == host or await self._try(host)
        if not self.in_touch or (context.me == host and not self._directory.online()):
            self.in_touch |= await self._try_others()
        if second:
            await asyncio.wait([second], timeout=context.settings.patience)

    async def _try_others(self) -> bool:
        context, links = self._context, self._links
        known = {*self._paths.relays(), *links.remembered, *context.members.addresses}
        others = sorted(known & context.members.keys.keys() - {context.me, context.members.host})
        context.random.shuffle(others)
        if self._presence and self._presence.introducer in others:
            # It has to keep hearing from this node, or NAT closes the way back.
            context.spawn(self._try(self._presence.introducer))
        # Most contacts from an earlier run may be gone, and a dial costs little.
        count = CONTACTS_TRIED_AT_ONCE if self._directory.online() else CONTACTS_REMEMBERED
        chosen = [member for member in others if not links.is_silent(member)][:count]
        dials = [context.spawn(context.attempt(links.to(member))) for member in chosen]
        for dial in asyncio.as_completed(dials):
            if (link := await dial) and await self._try(link.member):
                return True
        return False

    async def _try(self, member: bytes) -> bool:
        return bool(await self._context.attempt(self._exchange(member)))

    async def _exchange(self, member: bytes) -> bool:
        link = await self._links.to(member)
        if self._context.relaying:
            self._renew(link)
            if self._signed:
                expect(await self._links.ask(link, Announce(self._signed)), Done)
        # No honest directory has more pages than there are members.
        pages_left = len(self._context.members.keys)
        while pages_left > 0:
            marks = (await self._browse(link, self._bookmarks.get(member, 0))).marks
            await asyncio.gather(*(self._browse(link, mark) for mark in marks[:-1]))
            if marks:
                self._bookmarks[member] = marks[-1]
            pages_left = pages_left - len(marks) if len(marks) > 1 else 0
        return True

    async def _browse(self, link: Link, after: int) -> Presences:
        page = expect(await self._links.ask(link, Browse(after)), Presences)
        for presence in page.presences:
            try:
                self._directory.add(presence)
            except Dropped as error:
                self._context.dropped[error.fault] += 1
        return page

    def _renew(self, link: Link) -> None:
        """The host introduces this relay if it can; otherwise, whoever answers."""
        old, host = self._presence, self._context.members.host
        takes_over = (
            old is None or link.member in (host, old.introducer) or self._links.is_silent(old.introducer)
        )
        address = (link.session and link.session.seen_at if takes_over else None) or (old and old.address)
        introducer = link.member if takes_over or old is None else old.introducer
        unchanged = old is not None and (old.address, old.introducer) == (address, introducer)
        lasts = old.expires - self._context.now() if old else 0
        if address and not (unchanged and lasts > self._lifetime() * 2 / 3):
            self._declare(address, introducer)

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
