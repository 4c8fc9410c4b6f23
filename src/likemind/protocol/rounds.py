"""A round of the secure sum. This file owns every change of its phase.

    keys -> open -> closed -> acknowledged -> released
              ^--------'  an objection leaves contributions out, and a new batch is named

A live round can be abandoned; an acknowledged one only by the loss of a trustee or of a key, since a share
may be out. Its trustees then say what became of their keys, which can make it void. Every step names the
round by the hash of its opening entry, and so binds the layout, the scale, the terms and the trustees.
"""

from hashlib import sha256
from typing import Annotated

from msgspec import Meta

from likemind import limits
from likemind.protocol.accounting import Privacy
from likemind.protocol.entries import Act, Action, require
from likemind.protocol.layout import Layout
from likemind.protocol.state import MAIN_TOPIC, KeyFate, MaskedContribution, Phase, Round, State
from likemind.protocol.wire import Cid, Digest, Key, Name, encode

SEALED_SEED_BYTES = 80
OBJECTIONS_IN_AN_ENTRY = 1_000

SealedSeed = Annotated[bytes, Meta(min_length=SEALED_SEED_BYTES, max_length=SEALED_SEED_BYTES)]


class OpenRound(Action, frozen=True):
    by = "organiser"
    topic: Name
    layout: Layout
    privacy: Privacy
    min_batch: Annotated[int, Meta(ge=2, le=limits.LARGEST_MIN_BATCH)]
    trustees: Annotated[tuple[Key, ...], Meta(max_length=limits.SEATS)]

    def apply(self, state: State, act: Act) -> None:
        require(
            list(self.trustees) == state.seats, "A round needs every trustee seat filled; invite a trustee."
        )
        require(state.live_round(self.topic) is None, "A round is under way; let it finish.")
        require(
            self.topic != MAIN_TOPIC
            or (self.privacy, self.min_batch) == (state.charter.privacy, state.charter.min_batch),
            "The round's terms are not the charter's; open it again.",
        )
        require(
            limits.SMALLEST_EPSILON <= self.privacy.epsilon <= limits.LARGEST_EPSILON
            and 0 < self.privacy.delta <= limits.LARGEST_DELTA,
            "The round's privacy is outside the limits; open it again.",
        )
        self.layout.check(self.privacy, len(self.trustees))
        state.rounds[act.entry] = Round(
            act.entry,
            len(state.rounds) + 1,
            self.topic,
            self.layout,
            self.privacy,
            self.min_batch,
            self.trustees,
            len(state.active_members()),
            act.time,
        )


class RoundStep(Action, frozen=True):
    round: Digest

    def _round(self, state: State, *phases: Phase) -> Round:
        require(self.round in state.rounds, "There is no such round; sync.")
        round = state.rounds[self.round]
        require(round.phase in phases, f"Round {round.number} has moved on; sync.")
        return round

    def _due(self, state: State, act: Act, phase: Phase, batch: bytes | None = None) -> Round:
        round = self._round(state, phase)
        require(act.author in round.awaited_trustees(), "The round awaits nothing from this member.")
        require(batch == round.batch, "That is not the batch that was named; sync.")
        return round


class PostKey(RoundStep, frozen=True):
    key: Key

    def apply(self, state: State, act: Act) -> None:
        round = self._due(state, act, "keys")
        require(act.crypto.can_seal_to(self.key), "Nothing can be sealed to that key; make another.")
        # So members have their budget back before they can pay into the next round.
        require(not state.owes_fate(act.author), "This trustee must first account for an earlier key; sync.")
        round.keys[act.author] = self.key
        if not round.awaited_trustees():
            round.phase = "open"


class Contribute(RoundStep, frozen=True):
    """A member's later contribution replaces their earlier one, and does not put off the close."""

    blob: Cid
    seeds: Annotated[tuple[SealedSeed, ...], Meta(max_length=limits.SEATS)]

    def apply(self, state: State, act: Act) -> None:
        round = self._round(state, "open")
        replaces = act.author in round.contributions
        require(
            act.author not in round.left_out and not (replaces and state.is_first_format),
            "This member has contributed to the round already.",
        )
        require(len(self.seeds) == len(round.trustees), "A contribution needs one seed for each trustee.")
        require(
            replaces or len(round.contributions) < round.layout.largest_batch,
            "The round is full; wait for the next.",
        )
        round.contributions[act.author] = MaskedContribution(self.blob, self.seeds)
        if not replaces:
            round.last_contribution = act.time
        if round.quorate is None and len(round.contributions) >= round.min_batch:
            round.quorate = act.time


class CloseRound(RoundStep, frozen=True):
    """Names the batch: every contribution before this entry that has not been left out."""

    by = "organiser"

    def apply(self, state: State, act: Act) -> None:
        round = self._round(state, "open")
        size = len(round.contributions)
        require(
            size >= round.min_batch,
            f"Round {round.number} has {size} of the {round.min_batch} contributions that it needs; "
            "ask more members to say that their ratings are ready.",
        )
        named = [[member, c.blob, *c.seeds] for member, c in round.contributions.items()]
        round.batch = sha256(round.id + act.entry + encode(named)).digest()
        round.phase, round.size = "closed", size
        round.catalogue_size = min(state.catalogue_size, round.layout.items)


class Object(RoundStep, frozen=True):
    """Names the contributions that failed this trustee's check."""

    batch: Digest
    members: Annotated[tuple[Key, ...], Meta(min_length=1, max_length=OBJECTIONS_IN_AN_ENTRY)]

    def apply(self, state: State, act: Act) -> None:
        round = self._due(state, act, "closed", self.batch)
        require(round.contributions.keys() >= set(self.members), "The objection names an outsider.")
        for member in self.members:
            round.leave_out(member)
        round.phase, round.totals = "open", {}


class Acknowledge(RoundStep, frozen=True):
    batch: Digest
    total: Cid

    def apply(self, state: State, act: Act) -> None:
        round = self._due(state, act, "closed", self.batch)
        require(
            not round.totals or self.total == round.total,
            "The trustees' totals differ; the organiser must abandon the round.",
        )
        round.totals[act.author] = self.total
        if not round.awaited_trustees():
            round.phase = "acknowledged"


class ReleaseShare(RoundStep, frozen=True):
    batch: Digest
    share: Cid

    def apply(self, state: State, act: Act) -> None:
        round = self._due(state, act, "acknowledged", self.batch)
        round.shares[act.author] = self.share
        if not round.awaited_trustees():
            round.end("released", act.time)


class AbandonRound(RoundStep, frozen=True):
    def apply(self, state: State, act: Act) -> None:
        round = self._round(state, "keys", "open", "closed", "acknowledged")
        require(
            act.author == state.organiser or act.author in round.trustees,
            "Only the organiser or a trustee can abandon a round.",
        )
        require(
            round.phase != "acknowledged" or state.is_first_format,
            f"Round {round.number} is being released, and ending it would waste its members' budget; "
            "wait for its trustees, or replace one who is gone.",
        )
        _abandon(round, act, by_trustee=act.author != state.organiser)


class DestroyKey(RoundStep, frozen=True):
    """A trustee's word on a key that they no longer hold. A round that still needed it ends."""

    by, since_format = "past or present member", 2
    fate: KeyFate

    def apply(self, state: State, act: Act) -> None:
        round = self._round(state, "keys", "open", "closed", "acknowledged", "abandoned")
        require(
            round.needs_key_of(act.author) or round.owes_fate(act.author),
            "The round awaits nothing from this member.",
        )
        if round.is_live:
            _abandon(round, act, by_trustee=True)
        round.fates[act.author] = self.fate


def _abandon(round: Round, act: Act, by_trustee: bool) -> None:
    if round.contributions and by_trustee:
        round.abandoned_by = act.author
    round.end("abandoned", act.time)


ACTIONS = (
    OpenRound,
    PostKey,
    Contribute,
    CloseRound,
    Object,
    Acknowledge,
    ReleaseShare,
    AbandonRound,
    DestroyKey,
)
