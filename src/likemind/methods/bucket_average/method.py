"""`bucket-average` on a node: one topic of rounds for each bucket of each hash function."""

from collections import defaultdict
from functools import partial
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from likemind.device.device import Device
from likemind.device.home import Consent
from likemind.device.session import LedgerSession
from likemind.errors import BadInput, Missing, Untrustworthy
from likemind.methods.bucket_average import averaging
from likemind.methods.bucket_average.averaging import NAME, BucketAverageSettings
from likemind.methods.buckets.entries import Board, current_board
from likemind.methods.buckets.hashing import nearest
from likemind.methods.buckets.method import BucketMethod
from likemind.methods.buckets.place import Place, Wrapper, settled_buckets
from likemind.protocol.rounds import AbandonRound, OpenRound
from likemind.protocol.state import Round, State
from likemind.protocol.wire import when
from likemind.secure_sum.contributor import contribute_to
from likemind.secure_sum.encoding import Release, is_plausible
from likemind.secure_sum.masking import fetch_release
from likemind.secure_sum.scheduler import SEASON, Topic, schedule, worth_another_sum
from likemind.secure_sum.spending import sums_disclosed

if TYPE_CHECKING:
    from likemind.device.session import LedgerSession
    from likemind.methods.buckets.place import Place
    from likemind.methods.simulation import Simulation, Trial
    from likemind.protocol.state import State


class BucketAverage(BucketMethod[BucketAverageSettings]):
    name = "bucket-average"
    demo_steps = "contribute", "read their totals"
    default, paper = BucketAverageSettings(), msgspec.structs.replace(averaging.PAPER, noisy=True)

    @classmethod
    def check(cls, settings: BucketAverageSettings) -> None:
        if not settings.noisy:
            raise BadInput(
                "Two sums without noise can be subtracted to expose one member, so only an evaluation "
                "runs them; leave out `noisy`."
            )

    @classmethod
    def disclosure(cls, consent: Consent) -> str:
        settings = cls.parse(consent.settings)
        return (
            "Your ratings go, masked, into a noisy sum for your bucket, whose totals for each item every "
            "member can read. Others in a bucket may be made up, so the sum can show your overall taste. "
            "These sums have the same trustees as the model's and a second budget of the community's ε, so "
            "together they tell more than either. "
            f"{cls.bucket_disclosure(settings)}"
        )

    def organise(self, session: LedgerSession) -> None:

        super().organise(session)
        if not session.queued():
            run_rounds(session, self.parse(session.state.charter.methods[self.name]))

    def take_part(self, place: Place, settings: BucketAverageSettings, consent: Consent) -> None:
        from likemind.methods.buckets.entries import Post

        if place.post(Post(place.bucket)):
            return
        contribute(place, settings)
        rounds = released_for(place.session.key, place.session.state, place.board, settings)
        source = place.digest([round.id for round in rounds])
        if rounds and not self.is_stored(consent, source):
            releases, complete = fetch_releases(place, rounds)
            if releases:
                evidence = averaging.gather(releases, settings, place.scorer)
                self.store(consent, source if complete else b"", evidence)

    def status(self, state: State) -> list[str]:

        consent = self.device.consent(self.name)
        rounds = describe_rounds(self.device, state, self.parse(consent.settings)) if consent else []
        return super().status(state) + rounds

    def disclosed(self) -> list[str]:

        return super().disclosed() + sums_disclosed(self.device, NAME)

    @classmethod
    def simulate(cls, trial: Trial) -> Simulation:
        from likemind.methods.bucket_average.simulation import simulate

        return simulate(trial)


# A round has room for its bucket to grow this many times before it closes.
_ROOM = 100


def run_rounds(session: LedgerSession, settings: BucketAverageSettings) -> None:
    """The organiser's part. Trustees serve these rounds as they do the model's."""
    state, privacy = session.state, session.state.charter.privacy
    if (board := current_board(state, NAME)) is None:
        return
    members = defaultdict(set)
    for member, bucket in settled_buckets(board, settings).items():
        members[_topic(board, bucket)].add(member)

    def plan(name: str) -> OpenRound:
        room = _ROOM * len(members[name])
        layout = averaging.plan_round(settings, state.catalogue_size, room, privacy, len(state.seats))
        return OpenRound(name, layout, privacy, settings.smallest, state.trustees)

    rounds = _rounds_by_topic(state)
    for name in dict.fromkeys([*rounds, *members]):
        round, size = rounds[name][-1] if rounds[name] else None, len(members[name])
        if (
            round
            and round.phase in ("keys", "open")
            and (not name.startswith(_topic(board, "")) or round.privacy != privacy)
        ):
            session.queue(AbandonRound(round.id))
            continue
        is_due = size >= settings.smallest and _worth_opening(rounds[name], size, session.now)
        topic = Topic(
            round,
            partial(plan, name) if is_due else None,
            members[name],
            board.last_arrival,
            settings.patience,
        )
        if (done := schedule(session, topic)) == "opened":
            session.notes.append(f"{NAME}: opened a round for a bucket of {size} members.")
        elif done and round:
            session.notes.append(
                f"{NAME}: closed round {round.number} with {len(round.contributions)} members."
            )


def contribute(place: Place, settings: BucketAverageSettings) -> None:
    session, privacy = place.session, place.device.home.joined.terms.privacy
    round = session.state.live_round(_topic(place.board, settled_buckets(place.board, settings)[session.key]))
    if round is None or round.privacy != privacy:
        return
    layout, seats = round.layout, len(round.trustees)
    planned = averaging.plan_round(settings, layout.items, layout.largest_batch, privacy, seats)
    # The encoder prices any shares rightly, and a round of an earlier version has others.
    is_as_planned = not layout.head and layout.fraction == planned.fraction
    if round.min_batch < settings.smallest or not is_as_planned:
        raise Untrustworthy(f"Round {round.number} does not follow the charter; tell the organiser.")
    encode = partial(
        averaging.contribute, layout=layout, privacy=privacy, settings=settings, scorer=place.scorer
    )
    contribute_to(place.device, session, round, NAME, encode)


def released_for(member: bytes, state: State, board: Board, settings: BucketAverageSettings) -> list[Round]:
    """The releases of the member's bucket or, until it has one, of the nearest that has."""
    rounds, released = _rounds_by_topic(state), {}
    for bucket in range(board.function.buckets):
        if done := [round for round in rounds.get(_topic(board, bucket), ()) if round.phase == "released"]:
            released[bucket] = done
    if not released:
        return []
    own = np.array([settled_buckets(board, settings)[member]])
    return released[int(nearest(own, np.array(list(released)), settings.rule)[0])]


def fetch_releases(place: Place, rounds: list[Round]) -> tuple[list[Release], bool]:
    """The sums that pass their checks, and whether every blob could be had."""
    wrapper, releases, complete = Wrapper(place.device, place.session, NAME), [], True
    for round in rounds:
        try:
            release = fetch_release(round, place.session.blobs)
        except (Missing, Untrustworthy) as error:
            wrapper.report(f"Left out round {round.number}. {error}")
            complete = False
            continue
        if is_plausible(release) and all(block.kind != "pairs" for block in round.layout.blocks):
            releases.append(release)
        else:
            wrapper.report(f"Left out round {round.number}: honest members could not have made its sum.")
    wrapper.finish()
    return releases, complete


def describe_rounds(device: Device, state: State, settings: BucketAverageSettings) -> list[str]:
    board, key = current_board(state, NAME), device.key
    if board is None or key not in board.posts:
        return []
    lines = []
    if released := released_for(key, state, board, settings):
        newest = released[-1]
        lines.append(f"The latest totals, of {newest.size} members, are from {when(newest.ended or 0)}.")
    buckets = settled_buckets(board, settings)
    latest = state.rounds_on(_topic(board, buckets[key]))[-1:]
    lines += [
        f"Left out the contribution of {state.label(member)} to round {round.number}: a trustee objected."
        for round in latest
        for member in round.left_out
    ]
    size = sum(bucket == buckets[key] for bucket in buckets.values())
    round = state.live_round(_topic(board, buckets[key]))
    if round and round.phase == "open":
        lines.append(
            f"Round {round.number} has {len(round.contributions)} of {size} contributions; it awaits "
            "a sync by the other members, then by the organiser."
        )
    elif round:
        trustees = ", ".join(map(state.label, round.awaited_trustees()))
        lines.append(f"Round {round.number} awaits a sync by {trustees}.")
    elif latest and latest[0].was_wasted and latest[0].abandoned_by:
        lines.append(
            f"{state.label(latest[0].abandoned_by)} abandoned round {latest[0].number}; the next comes in a "
            "season, or with a new hash function."
        )
    elif not released and size >= settings.smallest:
        lines.append("Awaits a round from the organiser, who must fill the seats and sync.")
    return lines


def _topic(board: Board, bucket: int | str) -> str:
    return f"{NAME} {board.number}/{bucket}"


def _rounds_by_topic(state: State) -> dict[str, list[Round]]:
    rounds = defaultdict(list)
    for round in state.rounds.values():
        if round.topic.startswith(NAME):
            rounds[round.topic].append(round)
    return rounds


def _worth_opening(earlier: list[Round], members: int, now: float) -> bool:
    if earlier and earlier[-1].was_wasted:
        return now >= earlier[-1].opened + SEASON
    if not (released := [round for round in earlier if round.phase == "released"]):
        return True
    # Were growth measured from the last batch, members who never contribute would set off round after round.
    planned_for = max(released[-1].size, released[-1].layout.largest_batch // _ROOM)
    return members >= worth_another_sum(planned_for, released[-1].opened, now)
