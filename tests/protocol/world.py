"""A community with no I/O: signers, and the fold over their entries."""

from itertools import count

from msgspec.structs import replace

from likemind.adapters import crypto
from likemind.catalogue.scale import Scale
from likemind.protocol import membership, rounds
from likemind.protocol.accounting import Privacy
from likemind.protocol.charter import FORMAT_VERSION, Charter
from likemind.protocol.crypto import Signer
from likemind.protocol.entries import Record, next_head, sign_entry
from likemind.protocol.layout import Block, Layout
from likemind.protocol.wire import cid_of
from tests.clubs import FOLD

CHARTER = Charter(FORMAT_VERSION, "Club", "film", Scale(), Privacy(), 3, 2, {})
LAYOUT = Layout.scaled([Block("counts", 1.0)], 0.5, 10, 100, Privacy(), 3)
BLOB = cid_of(b"blob")
ROUND_KEY = crypto.sealing_key(bytes(32))
SEEDS = (bytes(80),) * 3


class World:
    def __init__(self, format=FORMAT_VERSION):
        self.time, self._sequence = 1_000, count(1)
        self.organiser = Signer(crypto)
        first = sign_entry(
            self.organiser, None, 0, membership.Found(replace(CHARTER, format=format), "https://host:1", True)
        )
        self.state = FOLD.begin(self.time, first)
        self.records = [Record(self.time, first, self.state.head)]

    def sign(self, signer, action):
        return sign_entry(signer, self.state, next(self._sequence), action)

    def order(self, entry):
        """Returns the entry's fault, as a ledger that turns nothing away would have it."""
        self.records.append(Record(self.time, entry, next_head(self.state.head, self.time, entry)))
        return FOLD.take(self.state, self.records[-1])

    def attempt(self, signer, action):
        return self.order(self.sign(signer, action))

    def do(self, signer, action):
        assert self.attempt(signer, action) is None

    def invite(self, uses=1, trustee=False):
        key = Signer(crypto)
        self.do(self.organiser, membership.Invite(key.public, uses, self.time + 100, trustee))
        return key

    def joining(self, invite, newcomer):
        return membership.Join(invite.public, invite.sign("join", self.state.community + newcomer.public), "")

    def join(self, trustee=False):
        newcomer = Signer(crypto)
        self.do(newcomer, self.joining(self.invite(trustee=trustee), newcomer))
        return newcomer

    def opening(self, layout=LAYOUT):
        charter = self.state.charter
        return rounds.OpenRound(
            rounds.MAIN_TOPIC, layout, charter.privacy, charter.min_batch, self.state.trustees
        )

    def open_round(self):
        self.trustees = [self.organiser, self.join(trustee=True), self.join(trustee=True)]
        self.do(self.organiser, self.opening())
        round = self.state.live_round(rounds.MAIN_TOPIC)
        for trustee in self.trustees:
            self.do(trustee, rounds.PostKey(round.id, ROUND_KEY))
        return round

    def acknowledged_round(self):
        round = self.open_round()
        self.contribute(round), self.contribute(round)
        self.do(self.organiser, rounds.CloseRound(round.id))
        for trustee in self.trustees:
            self.do(trustee, rounds.Acknowledge(round.id, round.batch, BLOB))
        return round

    def contribute(self, round):
        member = self.join()
        self.do(member, rounds.Contribute(round.id, BLOB, SEEDS))
        return member
