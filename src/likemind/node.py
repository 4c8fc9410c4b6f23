"""`Node`: a thin facade. Each call belongs to one part, whose module loads when it is first used."""

import os
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Self

from likemind.device.device import Device, Platform
from likemind.device.public_state import PublicState
from likemind.methods import registry

if TYPE_CHECKING:
    from likemind.member.backup import Backups
    from likemind.member.consent import Belonging
    from likemind.member.matches import Matches
    from likemind.member.picks import Picks
    from likemind.member.polls import Polling
    from likemind.member.proposals import Proposals
    from likemind.member.ratings import Ratings
    from likemind.member.status import Reports
    from likemind.member.sync import Syncing
    from likemind.member.verify import Backends
    from likemind.organiser.curating import Curating
    from likemind.organiser.founding import Founding
    from likemind.organiser.governing import Governing
    from likemind.serving import Serving

_load = cache(resolve_name)


class _Call[F]:
    """Stands where a method would, so that a subclass can override it and reach it through `super()`."""

    def __init__(self, find: Callable[[Node], F]) -> None:
        self._find = find

    def __get__(self, node: Node | None, owner: type) -> F:
        return self if node is None else self._find(node)  # type: ignore[return-value]

    def __call__(self, node: Node, /, *arguments: Any, **options: Any) -> Any:
        return self._find(node)(*arguments, **options)  # type: ignore[operator]


class _Part[P]:
    def __init__(self, path: str) -> None:
        self._path = path

    def __call__[F](self, pick: Callable[[P], F]) -> _Call[F]:
        return _Call(lambda node: pick(_load(self._path)(node.device)))


_ratings: _Part[Ratings] = _Part("likemind.member.ratings:Ratings")
_matches: _Part[Matches] = _Part("likemind.member.matches:Matches")
_picks: _Part[Picks] = _Part("likemind.member.picks:Picks")
_polling: _Part[Polling] = _Part("likemind.member.polls:Polling")
_belonging: _Part[Belonging] = _Part("likemind.member.consent:Belonging")
_syncing: _Part[Syncing] = _Part("likemind.member.sync:Syncing")
_reports: _Part[Reports] = _Part("likemind.member.status:Reports")
_proposals: _Part[Proposals] = _Part("likemind.member.proposals:Proposals")
_backups: _Part[Backups] = _Part("likemind.member.backup:Backups")
_backends: _Part[Backends] = _Part("likemind.member.verify:Backends")
_founding: _Part[Founding] = _Part("likemind.organiser.founding:Founding")
_governing: _Part[Governing] = _Part("likemind.organiser.governing:Governing")
_curating: _Part[Curating] = _Part("likemind.organiser.curating:Curating")
_serving: _Part[Serving] = _Part("likemind.serving:Serving")


class Node:
    """One member's node. Threads and processes may use the same home at once."""

    def __init__(
        self,
        folder: Path,
        clock: Callable[[], float] = time.time,
        randomness: Callable[[int], bytes] = os.urandom,
        platform: Platform | None = None,
        public: PublicState | None = None,
    ) -> None:
        """Only tests pass their own `randomness`. The `platform` is this computer unless one is given."""
        platform = platform or _load("likemind.adapters.native:Native")()
        self.device = Device(folder, clock, randomness, platform, registry, public)
        self.device.node = self

    @classmethod
    def open(cls, home: str | os.PathLike[str], clock: Callable[[], float] = time.time) -> Self:
        """The node that lives in this folder, which is made if it does not exist."""
        return cls(Path(home).expanduser(), clock)

    def close(self) -> None:
        self.device.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    catalogue = _Call(lambda node: node.device.catalogue)
    kind = _Call(lambda node: node.device.kind)
    scale = _Call(lambda node: node.device.scale)

    rate = _ratings(lambda part: part.rate)
    unrate = _ratings(lambda part: part.unrate)
    hide = _ratings(lambda part: part.hide)
    unhide = _ratings(lambda part: part.unhide)
    ratings = _ratings(lambda part: part.ratings)
    hidden = _ratings(lambda part: part.hidden)
    search = _ratings(lambda part: part.search)
    import_file = _ratings(lambda part: part.import_file)
    export = _ratings(lambda part: part.export)
    want = _ratings(lambda part: part.want)
    unwant = _ratings(lambda part: part.unwant)
    watchlist = _ratings(lambda part: part.watchlist)
    undo = _ratings(lambda part: part.undo)

    doubts = _matches(lambda part: part.doubts)
    matches = _matches(lambda part: part.matches)
    match = _matches(lambda part: part.match)
    match_all = _matches(lambda part: part.match_all)

    open_poll = _polling(lambda part: part.open_poll)
    ballot = _polling(lambda part: part.ballot)
    vote = _polling(lambda part: part.vote)
    close_poll = _polling(lambda part: part.close_poll)
    cancel_poll = _polling(lambda part: part.cancel_poll)
    poll = _polling(lambda part: part.poll)
    polls = _polling(lambda part: part.polls)

    recommend = _picks(lambda part: part.recommend)
    estimate = _picks(lambda part: part.estimate)
    similar = _picks(lambda part: part.similar)
    well_known = _picks(lambda part: part.well_known)
    taste_map = _picks(lambda part: part.taste_map)

    join = _belonging(lambda part: part.join)
    terms = _belonging(lambda part: part.terms)
    agree = _belonging(lambda part: part.agree)
    share = _belonging(lambda part: part.share)
    unshare = _belonging(lambda part: part.unshare)
    leave = _belonging(lambda part: part.leave)

    sync = _syncing(lambda part: part.sync)

    status = _reports(lambda part: part.status)
    privacy = _reports(lambda part: part.privacy)
    members = _reports(lambda part: part.members)
    rounds = _reports(lambda part: part.rounds)

    propose = _proposals(lambda part: part.propose)
    proposals = _proposals(lambda part: part.proposals)

    backup = _backups(lambda part: part.backup)
    backup_key = _backups(lambda part: part.backup_key)
    restore = _backups(lambda part: part.restore)
    resume = _backups(lambda part: part.resume)

    verify = _backends(lambda part: part.verify)
    servers = _backends(lambda part: part.servers)

    create = _founding(lambda part: part.create)

    invite = _governing(lambda part: part.invite)
    invite_link = _governing(lambda part: part.invite_link)
    cancel_invite = _governing(lambda part: part.cancel_invite)
    revoke = _governing(lambda part: part.revoke)
    amend = _governing(lambda part: part.amend)
    open_round = _governing(lambda part: part.open_round)
    close_round = _governing(lambda part: part.close_round)
    abandon_round = _governing(lambda part: part.abandon_round)

    add_items = _curating(lambda part: part.add_items)
    update_catalogue = _curating(lambda part: part.update_catalogue)
    admit = _curating(lambda part: part.admit)
    decline = _curating(lambda part: part.decline)

    serve = _serving(lambda part: part.serve)

    if TYPE_CHECKING:  # the calls that methods add, below

        def __getattr__(self, name: str) -> Any: ...


def _call_of(method: str, name: str) -> _Call[Any]:
    return _Call(lambda node: getattr(registry.method_on(node.device, method).calls, name))


for _method, _listing in registry.METHODS.items():
    for _name in _listing.calls.split():
        setattr(Node, _name, _call_of(_method, _name))
