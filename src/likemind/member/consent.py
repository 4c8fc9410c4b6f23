"""Joining, agreeing to terms, turning methods on and off, and leaving."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from likemind.device.device import Calls, Device, never_waiting
from likemind.device.home import TO_THE_TERMS, Consent, Membership, Servers
from likemind.device.session import LedgerSession
from likemind.errors import BadInput, NotReady, Parameter, Refused, Step, Unreachable, Untrustworthy
from likemind.limits import NAME_LENGTH
from likemind.member.sync import Syncing
from likemind.methods import DEFAULT_METHOD
from likemind.methods.registry import method_class, opt_in_class, runnable
from likemind.protocol.accounting import Privacy
from likemind.protocol.charter import Settings
from likemind.protocol.crypto import Signer, new_secret
from likemind.protocol.invites import InviteCode, origin_of, public_url, split_url, web_url
from likemind.protocol.membership import Join, Leave, usable_invitation
from likemind.protocol.state import State
from likemind.protocol.wire import fingerprint


class Offer(Struct, frozen=True):
    """`trustees` and their `fingerprints` are by seat, with None for an empty one.

    A newcomer's own seat has no fingerprint yet, since each reading of the terms draws a new key.
    `disclosures` are those of the methods being turned on. `app` is the origin that a browser's code comes
    from: this node's own if it runs `in_a_browser`, and otherwise the charter's.
    """

    community: str
    id: str
    kind: str
    scale: str
    epsilon: float
    delta: float
    unit: str
    min_batch: int
    trustees: list[str | None]
    fingerprints: list[str | None]
    as_trustee: bool
    allowed: list[str]
    disclosures: dict[str, str]
    changes: list[str]
    runs_on: list[str]
    proxy: str = ""
    app: str = ""
    in_a_browser: bool = False
    organiser_serves_app: bool = False

    def paragraphs(self) -> list[str]:
        low, high = self.scale.split(":")
        unused = [name for name in self.allowed if name not in self.disclosures]
        duty = "open this app" if self.in_a_browser else "sync, or to keep your node running"
        return [
            f"{self.community} ({self.id[:12]}): a community for {self.kind} ratings from {low} to {high}.",
            *([f"Since you last agreed, {'; '.join(self.changes)}."] if self.changes else []),
            method_class(DEFAULT_METHOD).disclosure(TO_THE_TERMS),
            *self._what_is_hidden(),
            *self._who_is_trusted(),
            *self._who_serves(),
            *([f"You will be a trustee: rounds wait for you to {duty}."] if self.as_trustee else []),
            *(
                [
                    f"The community runs on {' and '.join(self.runs_on)}. Anyone who can reach one of those "
                    "nodes can read what members post there, without being a member."
                ]
                if self.runs_on
                else []
            ),
            *(f"{name}, which is outside that ε: {text}" for name, text in self.disclosures.items()),
            *([f"Off unless you turn them on: {', '.join(unused)}."] if unused else []),
        ]

    def _what_is_hidden(self) -> list[str]:
        hidden = "hidden" if self.epsilon <= Privacy().epsilon else "hidden, though less well than is usual"
        figures = f"(ε = {self.epsilon:g} and δ = {self.delta:g}, over all rounds together)"
        if self.unit == "member":
            return [f"Your ratings as a whole are {hidden}: the sums tell little about them {figures}."]
        return [
            f"Any one title is {hidden}: the sums tell little about whether or how you rated it {figures}.",
            "Your overall taste is not hidden from an organiser who pads a sum with made-up members.",
        ]

    def _who_serves(self) -> list[str]:
        words = [f"Whoever runs {self.proxy} sees what the host sees, and no rating."] if self.proxy else []
        whose = "your ratings" if self.in_a_browser else "the ratings of members who use it"
        if self.organiser_serves_app:
            words.append(
                f"The organiser serves the browser app, at {self.app}, and could change it to read {whose}, "
                "or to take the seat of a trustee who uses it. The promises above then rest on their honesty."
            )
        elif self.app:
            words.append(
                f"The browser app comes from {self.app}. Whoever runs that site could change it to read "
                f"{whose}, or to take the seat of a trustee who uses it. Any other copy of the app works too."
            )
        return words

    def _who_is_trusted(self) -> list[str]:
        """The fingerprint comes first, so that no name can pass for one."""
        seats = enumerate(zip(self.trustees, self.fingerprints, strict=True), 1)
        return [
            "You rely on the trustees: no two may work together, and all together could read every rating. "
            "Check each fingerprint with its owner, in person.",
            *(
                f"Trustee {seat}: {f'{mark}, ' if mark else ''}{name}."
                if name
                else f"Trustee {seat}: not chosen yet. You will be asked before anything is contributed."
                for seat, (name, mark) in seats
            ),
        ]


def offer(
    device: Device,
    state: State,
    servers: Servers,
    sharing: dict[str, Consent],
    changes: list[str],
    newcomer: bytes | None = None,
) -> Offer:
    """`newcomer` is the member's own key, if joining will seat them."""
    charter, seats = state.charter, list(state.seats)
    if newcomer and None in seats:
        seats[seats.index(None)] = newcomer
    app = device.platform.served_from or (charter.app and origin_of(charter.app))
    return Offer(
        charter.name,
        state.community.hex(),
        charter.kind,
        str(charter.scale),
        charter.privacy.epsilon,
        charter.privacy.delta,
        charter.privacy.unit,
        charter.min_batch,
        [None if key is None else "you" if key == newcomer else _trustee_name(state, key) for key in seats],
        [fingerprint(key) if key and key != newcomer else None for key in seats],
        newcomer is not None,
        list(charter.methods),
        {name: opt_in_class(name).disclosure(consent) for name, consent in sharing.items()},
        changes,
        [name for name, url in (("Ethereum", servers.ledger), ("IPFS", servers.ipfs)) if url],
        charter.proxy,
        app,
        device.platform.served_from is not None,
        bool(app) and _site(app) in (_site(charter.proxy), _site(state.address)),
    )


def _site(url: str) -> str | None:
    with suppress(ValueError):
        return split_url(url).hostname
    return None


def _trustee_name(state: State, key: bytes) -> str:
    if key == state.organiser:
        return "the organiser"
    return f"named “{name}”" if (name := state.members[key].name) else "with no name"


def changes_since_agreeing(device: Device, state: State) -> list[str]:
    """All that the member has yet to say yes to."""
    membership = device.home.joined
    changes = state.terms.weakenings(membership.terms)
    if strangers := device.unaccepted(state.trustees):
        *others, last = (str(state.seats.index(key) + 1) for key in strangers)
        who = f"trustees {', '.join(others)} and {last} are" if others else f"trustee {last} is"
        changes.append(f"{who} new to you")
    for name, consent in membership.sharing.items():
        if name in state.charter.methods and consent.revision != state.revisions.get(name, 0):
            same = consent.settings == state.charter.methods[name]
            changes.append(f"{name} is offered anew" if same else f"the settings of {name} changed")
    return changes


Confirm = Callable[["Offer"], bool]


class Belonging(Calls):
    """Where a call takes `confirm`, it shows it the terms first. Without it, the call itself is consent."""

    def join(
        self,
        invite: str,
        *,
        name: str = "",
        share: Iterable[str] | Mapping[str, Settings] = (),
        address: str | None = None,
        ledger: str | None = None,
        ipfs: str | None = None,
        returning: bool = False,
        confirm: Confirm | None = None,
    ) -> Offer:
        """Check the community's history, pin its terms and fetch its model. This never contributes.

        A `returning` member lost an earlier home without a backup. Its rounds are charged to this one.
        """

        code = InviteCode.parse(invite)
        if len(name) > NAME_LENGTH or not name.isprintable():
            raise BadInput(f"That name cannot be used; give at most {NAME_LENGTH} printable characters.")
        wanted = share if isinstance(share, Mapping) else {method: {} for method in share}
        for method in wanted:
            _check_runnable(self.device, method)
        with self.device.sync_lock():
            if (current := self.home.membership) is None:
                draft = replace(
                    _newcomer(self.device, code, address, Servers(ledger, ipfs)), returning=returning
                )
                try:
                    self._apply(draft, name, wanted, confirm)
                finally:
                    if self.home.membership is None:
                        self.device.drop_public_state(code.community)
            elif current.community != code.community or current.leaving:
                raise BadInput(
                    t"This home is in a community already; "
                    t"{Step('leave')} (with {Parameter('force')} if its host is gone for good), "
                    t"or use another {Parameter('home')}."
                )
        # Joining again finishes what an interruption left undone, and is no occasion to contribute.
        if current is None or current.invite:
            Syncing(self.device).sync(address=address)
        for method in wanted if current else ():
            self.share(method, wanted[method], confirm)
        return self.terms()

    @never_waiting
    def terms(self) -> Offer:
        """The terms as this node last saw them, with what has changed since the member agreed."""
        with self.device.session():
            return self._current_offer()[0]

    def agree(self, confirm: Confirm | None = None) -> Offer:
        """Accept changed terms and new trustees, and so share again."""
        with self.device.session() as session:
            with suppress(Unreachable):
                session.follow()
            state = session.state
            terms, trustees, (shown, sharing) = state.terms, state.trustees, self._current_offer()
            if shown.changes:
                _ask(confirm, shown)
                with self.home.database.transaction():  # the member may have turned one off meanwhile
                    still_on = {m: sharing.get(m, old) for m, old in self.home.joined.sharing.items()}
                    self.home.change(terms=terms, unagreed=(), trustees=trustees, sharing=still_on)
        return shown

    def share(self, method: str, options: Settings | None = None, confirm: Confirm | None = None) -> Offer:
        """Turn on an opt-in method. It first discloses something at the next sync."""

        _check_runnable(self.device, method)
        with self.device.session() as session:
            if method not in session.state.charter.methods:
                with suppress(Unreachable):
                    session.follow()
                    session.read()
            earlier = self.home.joined.sharing.get(method)
            chosen = {**(earlier.options if earlier else {}), **(options or {})}
            consent = _consent(session.state, method, chosen)
            shown = offer(self.device, session.state, self.home.joined.servers, {method: consent}, [])
            _ask(confirm, shown)
            with self.home.database.transaction():
                self.home.change(sharing={**self.home.joined.sharing, method: consent})
        return shown

    def unshare(self, method: str) -> None:
        """Turn a method off. The next sync withdraws what can be withdrawn."""
        opt_in_class(method)
        with self.device.session() as session, self.home.database.transaction():
            session.discard(method)
            self.home.change(sharing={m: c for m, c in self.home.joined.sharing.items() if m != method})

    def leave(self, force: bool = False, abandon: bool = False) -> bool:
        """Sharing stops at once; ratings and spent budget stay. Returns whether the leaving is complete.

        If the host is away, the next sync completes it. `force` completes it without the host.
        A trustee's leaving ends the rounds under way: if one has contributions, that needs `abandon`.
        """
        with self.device.session() as session:
            if session.organises:
                raise Refused(
                    "The organiser cannot leave, as the community lives in this home; stop serving instead."
                )
            if not (abandon or self.home.joined.leaving):
                _warn_trustee(session, force)
        self.home.change(leaving=True)
        with self.device.sync_lock():
            if self.home.membership and force:
                Syncing(self.device).forget_community()
            elif self.home.membership:
                with suppress(Unreachable):
                    Syncing(self.device).finish_leaving()
        return self.home.membership is None

    def _apply(
        self, draft: Membership, name: str, wanted: Mapping[str, Settings], confirm: Confirm | None
    ) -> None:
        """Store the membership and queue the joining entry together, so that a sync can finish the job."""

        with self.device.session(draft) as session:
            session.follow()
            state, inviter = session.state, Signer(session.crypto, draft.invite)
            as_trustee = usable_invitation(state, inviter.public, min(state.time, session.clock())).trustee
            sharing = {method: _consent(state, method, options) for method, options in wanted.items()}
            terms, trustees = state.terms, state.trustees
            if as_trustee and None in state.seats:  # their own seat is no replacement to them
                terms = replace(
                    terms, replacements=terms.replacements + state.used_seats[state.seats.index(None)]
                )
            _ask(
                confirm,
                offer(self.device, state, draft.servers, sharing, [], session.key if as_trustee else None),
            )
            with self.home.database.transaction():
                self.home.remember(
                    "membership", replace(draft, terms=terms, trustees=trustees, sharing=sharing)
                )
                session.queue(Join(inviter.public, inviter.sign("join", state.community + session.key), name))

    def _current_offer(self) -> tuple[Offer, dict[str, Consent]]:

        membership = self.home.joined
        state = self.device.public_state_of(membership.community).replica.state
        agreed = {m: consent for m, consent in membership.sharing.items() if m in state.charter.methods}
        sharing = {m: _consent(state, m, consent.options) for m, consent in agreed.items()}
        changes = changes_since_agreeing(self.device, state)
        return offer(self.device, state, membership.servers, sharing, changes), sharing


def _check_runnable(device: Device, method: str) -> None:
    if device.platform.served_from:
        raise NotReady(f"{method} needs Likemind on a computer; move there with a backup to turn it on.")
    runnable(method)


def _warn_trustee(session: LedgerSession, offline: bool) -> None:
    if not offline:
        with suppress(Unreachable, Refused, Untrustworthy, NotReady):
            session.follow()
    # A share that is due is given before leaving, and then the round goes on.
    paid = [round for round in session.state.rounds.values() if round.contributions]
    if session.key in session.state.seats and (offline or any(r.phase != "acknowledged" for r in paid)):
        session.spare_rounds(Leave())


def _consent(state: State, method: str, options: Settings) -> Consent:
    kind, charter = opt_in_class(method), state.charter
    if method not in charter.methods:
        raise BadInput(t"The community does not allow {method}; the organiser can {Step('allow', method)}.")
    settings = charter.methods[method]
    kind.settings(settings)  # the organiser's values are untrusted
    return Consent(settings, kind.options(options), state.revisions.get(method, 0))


def _ask(confirm: Confirm | None, shown: Offer) -> None:
    if confirm and not confirm(shown):
        raise NotReady(t"You did not agree, so nothing was changed; {Step('confirm')} to go ahead.")


def _newcomer(device: Device, code: InviteCode, address: str | None, servers: Servers) -> Membership:
    """A fresh key, and the way to the community that the invite names. Its terms are not known yet."""
    if device.platform.served_from and (code.chain or code.ipfs):
        raise NotReady(
            "This community runs on Ethereum or IPFS, which a browser cannot use; join on a computer."
        )
    servers.check(code.chain is not None, code.ipfs)
    if servers.ipfs is not None:
        device.platform.check_ipfs(servers.ipfs)
    has_host = not (code.chain and code.ipfs)
    if has_host and code.pin is None:
        raise BadInput("The invite does not identify its host; ask the organiser for a new one.")
    if address and not has_host:
        raise BadInput(
            t"A community on both Ethereum and IPFS has no host; leave out {Parameter('address')}."
        )
    return Membership(
        community=code.community,
        secret=new_secret(),
        joined=device.clock(),
        servers=servers,
        chain=code.chain,
        pin=code.pin if has_host else None,
        addresses=(public_url(address or code.address),) if has_host else (),
        proxies=(web_url(code.proxy),) if has_host and code.proxy else (),
        invite=code.secret,
    )
