"""Choosing together: opening a poll, voting in it, and reading its totals."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from likemind import limits
from likemind.catalogue.catalogue import Catalogue, UnknownItem
from likemind.catalogue.item import Item, parse_item, split_year
from likemind.catalogue.scale import TOP_STARS
from likemind.database import Database
from likemind.device.device import Calls
from likemind.device.session import LedgerSession
from likemind.errors import BadInput, NotReady, Parameter, Refused, Step, Unreachable
from likemind.member.ballots import (
    STEPS_IN_A_STAR,
    Change,
    Mark,
    are_possible,
    filled_in,
    fit_for_the_group,
)
from likemind.member.naming import text_of
from likemind.member.ranker import Pick, Years, ranker_of
from likemind.member.sync import do_what_is_due, heed_ledger
from likemind.protocol import polls
from likemind.protocol.crypto import WORD, new_secret
from likemind.protocol.entries import entry_hash
from likemind.protocol.polls import Poll, Polls
from likemind.protocol.wire import short
from likemind.secure_sum.pacing import in_a_slot
from likemind.secure_sum.voter import Vote, store_votes, stored_votes

DISCLOSURE = (
    "Everyone in the community will see who voted and, for each title, the total stars, how many have seen "
    "it and how many would hate it. No noise is added, so this is outside your privacy budget, and if all "
    "vote alike that shows your vote. Your ballot is masked, but all the other voters together could work it "
    "out. So could an organiser who made those voters up, or left out the rest."
)
_SUGGESTED_VARIETY = 0.5


class Standing(Struct, frozen=True):
    """`stars` is the voters' mean. `fit` ranks, and is lower for each who `hates` it. None before the count.

    A title that is `held_back` was in a poll of nearly the same voters, and shows that poll's totals.
    """

    id: str
    title: str
    year: int | None
    label: str
    held_back: bool
    stars: float | None = None
    seen: int | None = None
    hates: int | None = None
    fit: float | None = None


class PollReport(Struct, frozen=True):
    """`titles` are best first once it is done. It is `spoiled` if a voter sent what no ballot can hold."""

    id: str
    opener: str
    opened: int
    phase: Literal["open", "casting", "counting", "done", "spoiled", "lapsed"]
    voters: list[str]
    awaited: list[str]
    dropped: list[str]
    has_voted: bool
    titles: list[Standing]


class BallotLine(Struct, frozen=True):
    id: str
    label: str
    stars: float
    seen: bool
    hates: bool


class Ballot(Struct, frozen=True):
    """Show the `disclosure` before the member votes."""

    poll: str
    lines: list[BallotLine]
    disclosure: str = DISCLOSURE


class Polling(Calls):
    """A poll is named by its id, or by as much of its start as is clear."""

    def open_poll(
        self,
        titles: Sequence[str] = (),
        *,
        watchlist: bool = False,
        suggest: int = 0,
        genres: Sequence[str] = (),
        years: Years | None = None,
        new: bool = False,
        typed: bool = False,
    ) -> PollReport:
        """Ask the community to choose among up to 40 titles, which every member can see.

        `watchlist` adds all of yours. `suggest` adds that many well-known titles of `genres` and `years`,
        from public facts alone. With `new`, a title may be one that the catalogue lacks.
        """
        ranker, chosen = ranker_of(self.device), list[int | Pick | str]()
        for text in map(text_of, [titles] if isinstance(titles, str) else titles):
            try:
                chosen.append(ranker.resolve(text, typed))
            except UnknownItem as error:
                if not new:
                    raise UnknownItem(t"{error} To poll it as typed, add {Parameter('new')}.") from None
                chosen.append(parse_item(text).label)
        for work in ranker.library.wanted() if watchlist else ():
            chosen.append(work.described.label if work.position is None else work.position)
        if not 0 <= suggest <= limits.POLL_TITLES or ((genres or years) and not suggest):
            raise BadInput(t"Give {Parameter('suggest')} a number from 1 to {limits.POLL_TITLES}.")
        if suggest:
            taken = np.array([each for each in chosen if isinstance(each, int)], np.int64)
            barred = np.append(ranker.outside(genres, years), taken)
            chosen += ranker.best(ranker.popular, suggest, barred, _SUGGESTED_VARIETY)
        named = (each.label if isinstance(each, Pick) else each for each in chosen)
        distinct = tuple({polls.subject(title): title for title in named}.values())
        if not 0 < len(distinct) <= limits.POLL_TITLES:
            raise BadInput(f"A poll takes 1 to {limits.POLL_TITLES} titles, and this has {len(distinct)}.")
        with self._session() as session:
            entry = session.post(polls.OpenPoll(distinct))
            return self._report(session, self._find(session, entry_hash(entry).hex()))

    def ballot(self, poll: str, changes: Mapping[str, Change] | None = None) -> Ballot:
        """What `vote` would cast. `changes` are by a title or its id. Nothing is stored or sent."""
        with self._session() as session:
            found = self._find(session, poll)
        return self._ballot(found, self._marks(found, changes or {}))

    def vote(self, poll: str, changes: Mapping[str, Change] | None = None) -> Ballot:
        """Take part, accepting the ballot's disclosure. Until the poll closes, voting again changes it."""
        with self._session() as session:
            found, votes = self._find(session, poll), stored_votes(self.home)
            earlier = votes.get(found.id)
            if found.phase != "open" or found.has_lapsed(session.now) or (earlier and earlier.is_cast):
                raise NotReady(f"Poll {short(found.id)} is closed, so it takes no more votes.")
            with in_a_slot(self.device, 0):
                marks = self._marks(found, changes or {})
                vote = Vote(earlier.secret if earlier else new_secret(), [mark.cells for mark in marks])
                store_votes(self.home, votes | {found.id: vote})
            do_what_is_due(self.device, session)
            if session.key not in self._find(session, poll).keys:
                raise Refused(" ".join(session.notes))
        return self._ballot(found, marks)

    def close_poll(self, poll: str, *, drop_absent: bool = False) -> PollReport:
        """Start the count. `drop_absent` starts it again at once, without those who have cast nothing."""
        with self._session() as session:
            found = self._find(session, poll)
            if found.phase == "open" or (drop_absent and found.phase == "casting"):
                session.post(polls.ClosePoll(found.id, found.attempt + 1))
            do_what_is_due(self.device, session)
            return self._report(session, self._find(session, poll))

    def cancel_poll(self, poll: str) -> None:
        with self._session() as session:
            session.post(polls.CancelPoll(self._find(session, poll).id))

    def poll(self, poll: str) -> PollReport:
        with self._session(or_stored=True) as session:
            return self._report(session, self._find(session, poll))

    def polls(self, n: int = 10) -> list[PollReport]:
        """The latest first."""
        with self._session(or_stored=True) as session:
            latest = list(reversed(session.state.part(Polls).by_id.values()))[:n]
            return [self._report(session, poll) for poll in latest]

    @contextmanager
    def _session(self, or_stored: bool = False) -> Iterator[LedgerSession]:
        with self.device.sync_lock(), self.device.session() as session:
            if self.home.joined.leaving:
                raise NotReady(t"This member is leaving the community; {Step('sync')} to finish.")
            with suppress(*[Unreachable] * or_stored):
                session.follow()
                heed_ledger(self.device, session)  # the outbox may hold more than a poll's entries
                session.read()
            yield session

    def _find(self, session: LedgerSession, name: str) -> Poll:
        start = name.strip().lower()
        found = [poll for id, poll in session.state.part(Polls).by_id.items() if id.hex().startswith(start)]
        if len(found) != 1 or not start:
            raise BadInput(t"'{name}' names {'several polls' if found else 'no poll'}; {Step('polls')}.")
        return found[0]

    def _marks(self, poll: Poll, changes: Mapping[str, Change]) -> list[Mark]:
        if earlier := stored_votes(self.home).get(poll.id):
            marks = [Mark.of(*cells) for cells in earlier.cells]
        else:
            marks = filled_in(ranker_of(self.device), poll.titles)
        items = _items(self.device.catalogue, poll)
        for name, change in changes.items():
            if change.stars is not None and not 0 <= change.stars <= TOP_STARS:
                raise BadInput(f"{change.stars:g} stars is off a ballot's scale; give a number from 0 to 5.")
            at = _place_among(items, text_of(name))
            marks[at] = Mark.of(*change.applied_to(marks[at]).cells)
        return marks

    def _ballot(self, poll: Poll, marks: list[Mark]) -> Ballot:
        lines = zip(_items(self.device.catalogue, poll), marks, strict=True)
        return Ballot(short(poll.id), [BallotLine(i.id, i.label, m.stars, m.seen, m.hates) for i, m in lines])

    def _report(self, session: LedgerSession, poll: Poll) -> PollReport:
        state, totals = session.state, _totals(poll)
        standings = []
        for at, item in enumerate(_items(self.device.catalogue, poll)):
            standing = Standing(item.id, item.title or item.id, item.year, item.label, at in poll.held_back)
            standings.append(_with_totals(standing, state.part(Polls), poll, at) if totals else standing)
        standings.sort(key=lambda each: (each.fit is None, -(each.fit or 0), each.seen or 0))
        is_counting = poll.phase in ("casting", "counting")
        is_spoiled = poll.phase == "done" and not totals
        return PollReport(
            id=short(poll.id),
            opener=state.label(poll.opener),
            opened=poll.opened,
            phase="lapsed" if poll.has_lapsed(session.now) else "spoiled" if is_spoiled else poll.phase,
            voters=list(map(state.label, poll.keys)),
            awaited=[state.label(voter) for voter in poll.keys if is_counting and voter not in poll.acted],
            dropped=list(map(state.label, poll.dropped)),
            has_voted=session.key in poll.keys,
            titles=standings,
        )


def _items(catalogue: Catalogue, poll: Poll) -> list[Item]:
    listed = catalogue.by_position(title for title in poll.titles if isinstance(title, int))
    if any(isinstance(title, int) and title not in listed for title in poll.titles):
        raise NotReady(t"Poll {short(poll.id)} has titles that this device lacks; {Step('sync')}.")
    return [
        listed[title]
        if isinstance(title, int)
        else Item(f"unlisted-{poll.id.hex()[:8]}-{at}", *split_year(title))
        for at, title in enumerate(poll.titles)
    ]


def _place_among(items: list[Item], name: str) -> int:
    on_the_ballot = Catalogue(Database(None))
    on_the_ballot.extend(items)
    try:
        return on_the_ballot.resolve(name)
    except UnknownItem:
        raise BadInput(f"'{name}' is not on the ballot; name a title as the poll shows it.") from None


def _totals(poll: Poll) -> list[list[int]]:
    """For each title. Empty unless the poll is done, and unspoiled."""
    totals = np.frombuffer(poll.total, WORD).reshape(-1, polls.CELLS_FOR_A_TITLE)
    return totals.tolist() if poll.phase == "done" and are_possible(totals, len(poll.keys)) else []


def _with_totals(standing: Standing, known: Polls, poll: Poll, at: int) -> Standing:
    """From this poll, or else from the last that counted the title."""
    title = polls.subject(poll.titles[at])
    earlier = (each for each in reversed(known.by_id.values()) if each.closed <= poll.closed)
    for each in itertools.chain([poll], earlier):
        for place, (other, cells) in enumerate(zip(each.titles, _totals(each), strict=False)):
            if polls.subject(other) == title and place not in each.held_back:
                (tenths, seen, hates), voters = cells, len(each.keys)
                stars = tenths / STEPS_IN_A_STAR / voters
                fit = fit_for_the_group(stars, hates / voters)
                return replace(standing, stars=round(stars, 4), seen=seen, hates=hates, fit=round(fit, 4))
    return standing
