"""Anyone does anything, in any order, and the community's invariants hold."""

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule
from msgspec.structs import replace

from likemind.adapters import crypto
from likemind.catalogue.item import Item
from likemind.protocol import cataloguing, membership, rounds
from likemind.protocol.crypto import Signer
from likemind.protocol.wire import encode
from tests.clubs import FOLD
from tests.protocol.world import BLOB, CHARTER, ROUND_KEY, SEEDS, World

choices = st.integers(0, 99)


def without_chain(state):
    return encode(replace(state, heads=bytearray(), time=0))


class Community(RuleBasedStateMachine):
    @initialize(contributions=st.integers(0, 3))
    def found(self, contributions):
        self.world = World()
        round = self.world.open_round()
        self.people = [*self.world.trustees, *(self.world.contribute(round) for _ in range(contributions))]
        self.people.append(Signer(crypto))
        self.invites = [self.world.invite(2), self.world.invite(1, trustee=True)]
        self.ended = {}

    def person(self, choice):
        return self.people[choice % len(self.people)]

    def order(self, entry):
        before, height = without_chain(self.world.state), self.world.state.height
        if self.world.order(entry):
            assert without_chain(self.world.state) == before
        assert self.world.state.height == height + 1

    @rule(who=choices, whom=choices, what=choices, by_organiser=st.booleans())
    def act(self, who, whom, what, by_organiser):
        world, other = self.world, self.person(whom).public
        round = list(world.state.rounds.values())[-1]
        batch = round.batch or bytes(32)
        actions = [
            membership.Amend(replace(CHARTER, min_batch=2 + whom % 2)),
            membership.FillSeat(whom % 4, other),
            membership.Leave(),
            membership.Revoke(other),
            cataloguing.AddItems(BLOB, whom % 3, 1),
            cataloguing.ReviseItems((BLOB,), 1, whom % 2 == 0),
            cataloguing.Propose((Item("a"),)),
            cataloguing.SettleProposals((whom % 3,)),
            world.opening(),
            rounds.Contribute(round.id, BLOB, SEEDS),
            rounds.CloseRound(round.id),
            rounds.Object(round.id, batch, (other,)),
            rounds.ReleaseShare(round.id, batch, BLOB),
            rounds.AbandonRound(round.id),
            rounds.DestroyKey(round.id, ("unused", "used", "lost")[whom % 3]),
        ]
        self.order(
            world.sign(world.organiser if by_organiser else self.person(who), actions[what % len(actions)])
        )

    @rule(steps=st.integers(1, 8))
    def advance_the_round(self, steps):
        for _ in range(steps):
            round = list(self.world.state.rounds.values())[-1]
            awaited = [person for person in self.people if person.public in round.awaited_trustees()]
            action = {
                "keys": rounds.PostKey(round.id, ROUND_KEY),
                "open": rounds.CloseRound(round.id),
                "closed": rounds.Acknowledge(round.id, round.batch, BLOB),
                "acknowledged": rounds.ReleaseShare(round.id, round.batch, BLOB),
            }.get(round.phase, self.world.opening())
            self.order(self.world.sign(awaited[0] if awaited else self.world.organiser, action))

    @rule(invite=choices)
    def join(self, invite):
        self.people.append(newcomer := Signer(crypto))
        self.order(self.world.sign(newcomer, self.world.joining(self.invites[invite % 2], newcomer)))

    @rule(which=choices, cut=st.none() | st.integers(0, 200))
    def replay(self, which, cut):
        self.order(self.world.records[which % len(self.world.records)].entry[:cut])

    @rule(seconds=st.integers(-50, 60))
    def wait(self, seconds):
        self.world.time = max(0, self.world.time + seconds)

    @invariant()
    def seats_and_rounds_are_sound(self):
        state = self.world.state
        assert len(set(state.trustees)) == len(state.trustees)
        assert all(map(state.is_member, (state.organiser, *state.trustees)))
        assert all(invitation.uses >= 0 for invitation in state.invitations.values())
        assert sum(round.is_live for round in state.rounds.values()) <= 1
        for round in state.rounds.values():
            if not round.is_live:
                outcome = encode(replace(round, fates={}, unseated=False))
                earlier, fates = self.ended.get(round.id, (outcome, {}))
                assert earlier == outcome and fates.items() <= round.fates.items()
                self.ended[round.id] = outcome, dict(round.fates)
            elif round.phase == "acknowledged":
                assert set(round.awaited_trustees()) <= set(state.trustees)
            else:
                assert (round.trustees, round.min_batch) == (state.trustees, state.charter.min_batch)
            assert not round.is_void or (round.phase == "abandoned" and round.vouchers >= 2)
            if round.shares:
                assert round.size >= round.min_batch
                assert round.totals.keys() == set(round.trustees)

    def teardown(self):
        """A newcomer who starts from a snapshot half way arrives at the same state."""
        if not hasattr(self, "world"):
            return
        first, *rest = self.world.records
        state = FOLD.begin(first.time, first.entry)
        for position, record in enumerate(rest):
            if position == len(rest) // 2:
                state = FOLD.resume(encode(state))
            FOLD.take(state, record)
        assert state == self.world.state


TestCommunity = Community.TestCase
TestCommunity.settings = settings(max_examples=60, stateful_step_count=30)
