"""The rounds of `bucket-average`: one topic for each bucket of each hash function, side by side."""

import math
from collections import defaultdict
from functools import partial

import numpy as np

from likemind.community.buckets import Board, current_board
from likemind.community.rounds import AbandonRound, CloseRound, OpenRound, Round
from likemind.community.state import State
from likemind.errors import Missing, Untrustworthy
from likemind.methods import bucket_average
from likemind.methods.bucket_average import NAME, Settings
from likemind.methods.buckets.moving import nearest
from likemind.node.awaiting import when
from likemind.node.base import NodeBase
from likemind.node.buckets.place import Place, own_key, settled_buckets
from likemind.node.buckets.wrapper import Wrapper
from likemind.node.budget import Budget
from likemind.node.contributing import contribute_to
from likemind.privacy.accounting import Privacy, epsilon_of
from likemind.privacy.encoding import Release, is_plausible
from likemind.roles.host import GROWTH, QUIET_SECONDS, SEASON, TURNOUT
from likemind.roles.party import Party
from likemind.roles.reader import fetch_release

# A round has room for its bucket to grow this many times before it closes.
_ROOM = 100


def run_rounds(party: Party, settings: Settings) -> None:
    """The organiser's part. Trustees serve these rounds as they do the model's."""
    state, now = party.state, party.clock()
    if (board := current_board(state, NAME)) is None or None in state.seats:
        return
    members = defaultdict(set)
    for member, bucket in settled_buckets(board, settings).items():
        members[_topic(board, bucket)].add(member)
    rounds = _rounds_by_topic(state)
    for topic, held in rounds.items():
        round, is_current = held[-1], topic.startswith(_topic(board, ""))
        if round.phase not in ("keys", "open"):
            continue
        if not is_current or round.privacy != state.charter.privacy or _is_outgrown(round, state):
            party.queue(AbandonRound(round.id))
        elif round.phase == "open" and _worth_closing(round, members[topic], board, settings, now):
            party.queue(CloseRound(round.id))
            party.notes.append(
                f"{NAME}: closed round {round.number} with {len(round.contributions)} members."
            )
    for topic, bucket_members in members.items():
        if _worth_opening(rounds.get(topic, []), len(bucket_members), settings, now):
            privacy, room = state.charter.privacy, _ROOM * len(bucket_members)
            layout = bucket_average.plan_round(
                settings, state.catalogue_size, room, privacy, len(state.seats)
            )
            party.queue(OpenRound(topic, layout, privacy, settings.smallest, state.trustees))
            party.notes.append(f"{NAME}: opened a round for a bucket of {len(bucket_members)} members.")


def contribute(place: Place, settings: Settings) -> None:
    party, privacy = place.party, place.node.home.joined.terms.privacy
    round = party.state.live_round(_topic(place.board, settled_buckets(place.board, settings)[party.key]))
    if round is None or round.privacy != privacy:
        return
    layout, seats = round.layout, len(round.trustees)
    planned = bucket_average.plan_round(settings, layout.items, layout.largest_batch, privacy, seats)
    is_as_planned = (layout.blocks, layout.fraction) == (planned.blocks, planned.fraction)
    if round.min_batch < settings.smallest or not is_as_planned:
        raise Untrustworthy(f"Round {round.number} does not follow the charter; tell the organiser.")
    encode = partial(
        bucket_average.contribute, layout=layout, privacy=privacy, settings=settings, scorer=place.scorer
    )
    contribute_to(place.node, party, round, NAME, encode)


def released_for(member: bytes, state: State, board: Board, settings: Settings) -> list[Round]:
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
    wrapper, releases, complete = Wrapper(place.node, place.party, NAME), [], True
    for round in rounds:
        try:
            release = fetch_release(round, place.party.blobs)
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


def describe_rounds(node: NodeBase, state: State, settings: Settings) -> list[str]:
    board, key = current_board(state, NAME), own_key(node)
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
            "`likemind sync` from the other members, then from the organiser."
        )
    elif round:
        trustees = ", ".join(map(state.label, round.awaited_trustees()))
        lines.append(f"Round {round.number} awaits `likemind sync` from {trustees}.")
    elif latest and latest[0].abandoned_by:
        lines.append(
            f"{state.label(latest[0].abandoned_by)} abandoned round {latest[0].number}; the next comes in a "
            "season, or with a new hash function."
        )
    elif not released and size >= settings.smallest:
        lines.append("Awaits a round from the organiser, who must fill the seats and run `likemind sync`.")
    return lines


def sums_disclosed(node: NodeBase) -> list[str]:
    membership, budget = node.home.membership, Budget(node.home.database, NAME)
    if not (sent := [charge for charge in budget.charges() if charge.size]):
        return []
    terms = membership.terms.privacy if membership else Privacy()
    spent = budget.most_spent(membership.community if membership else b"", node.library.works_by_position())
    epsilon = terms.epsilon if math.isinf(spent) else epsilon_of(spent, terms.delta)
    return [f"Masked contributions: {len(sent)}, at ε = {epsilon:.2f} of their own {terms.epsilon:g}."]


def _topic(board: Board, bucket: int | str) -> str:
    return f"{NAME} {board.number}/{bucket}"


def _rounds_by_topic(state: State) -> dict[str, list[Round]]:
    rounds = defaultdict(list)
    for round in state.rounds.values():
        if round.topic.startswith(NAME):
            rounds[round.topic].append(round)
    return rounds


def _is_outgrown(round: Round, state: State) -> bool:
    return not round.contributions and not round.left_out and state.catalogue_size > round.layout.items


def _worth_opening(earlier: list[Round], members: int, settings: Settings, now: float) -> bool:
    """A later sum adds noise and spends budget, so it must bring new members or a season's new ratings."""
    if members < settings.smallest or (earlier and earlier[-1].is_live):
        return False
    if earlier and earlier[-1].abandoned_by:  # or one trustee could drain the bucket's budgets
        return now >= earlier[-1].opened + SEASON
    released = [round for round in earlier if round.phase == "released"]
    if not released:
        return True
    # Were growth measured from the last batch, members who never contribute would set off round after round.
    planned_for = max(released[-1].size, released[-1].layout.largest_batch // _ROOM)
    return members >= GROWTH * planned_for or now >= released[-1].opened + SEASON


def _worth_closing(round: Round, members: set[bytes], board: Board, settings: Settings, now: float) -> bool:
    if round.quorate is None or len(round.contributions) < round.min_batch:
        return False
    expected = members - set(round.left_out)
    turned_out = len(expected & round.contributions.keys()) >= TURNOUT * len(expected)
    quiet = now >= max(round.last_contribution, board.last_arrival) + min(QUIET_SECONDS, settings.patience)
    return (turned_out and quiet) or now >= round.quorate + settings.patience
