"""`model` on a node: plan the community's rounds, contribute to them, and build the model from their sums."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from likemind.device.home import Consent
from likemind.device.session import LedgerSession
from likemind.errors import Missing, Untrustworthy
from likemind.limits import MOST_STARTER_BYTES
from likemind.maths.profiles import Ints, Profiles
from likemind.methods import DEFAULT_METHOD
from likemind.methods.contract import Method, Opinion, Stage
from likemind.methods.model.model import stored_model
from likemind.methods.model.planning import ModelSettings, contribute, plan_round
from likemind.protocol.rounds import OpenRound
from likemind.protocol.state import MAIN_TOPIC
from likemind.secure_sum.contributor import contribute_to
from likemind.secure_sum.encoding import is_plausible
from likemind.secure_sum.masking import fetch_release, release_of
from likemind.secure_sum.scheduler import (
    Topic,
    contributions_wanted,
    expected_members,
    schedule,
    spoiled_round,
)
from likemind.secure_sum.spending import sums_disclosed

if TYPE_CHECKING:
    from likemind.methods.simulation import Simulation, Trial


class PrivateModel(Method[ModelSettings]):
    name = DEFAULT_METHOD
    default = paper = ModelSettings()

    @classmethod
    def disclosure(cls, consent: Consent) -> str:
        return "Your ratings stay on this device. What leaves it is a masked contribution to a noisy sum."

    @classmethod
    def read(cls, session: LedgerSession) -> None:
        """Each node unmasks the sums for itself. What fails a check is left out, and tried next time."""
        public = session.public
        released = [round for round in session.state.rounds_on(MAIN_TOPIC) if round.phase == "released"]
        for round in released:
            if public.is_plausible(round.id) is None:
                try:
                    release = fetch_release(round, session.spared)
                except (Missing, Untrustworthy) as error:
                    # Nobody can mend a share that was never uploaded, so a later round ends the complaint.
                    if round is released[-1] or isinstance(error, Untrustworthy):
                        session.problems.append(f"Round {round.number} is left out of the model. {error}")
                else:
                    row = round.id, is_plausible(release), release.total.tobytes()
                    public.database.run("REPLACE INTO sums VALUES (?, ?, ?)", *row)
        _rebuild_model(session)

    def organise(self, session: LedgerSession) -> None:
        state = session.state
        round = state.live_round(MAIN_TOPIC)
        topic = Topic(
            round,
            None if spoiled_round(state, session.public) else partial(next_round, session),
            expected_members(state),
            state.last_join,
            wanted=contributions_wanted(round, session) if round else 0,
        )
        if (done := schedule(session, topic)) == "opened":
            session.notes.append(f"Opened round {len(state.rounds) + 1}.")
        elif done and round:
            session.notes.append(
                f"Closed round {round.number} with {len(round.contributions)} contributions."
            )

    def sync(self, session: LedgerSession, consent: Consent | None) -> None:
        """Whether this contributes never depends on the ratings: a member with none sends masked zeros."""
        membership, state = self.device.home.joined, session.state
        round, terms = state.live_round(MAIN_TOPIC), membership.terms
        if not (consent and round and state.catalogue_size and membership.is_ready(session.clock())):
            return
        if (
            state.terms.weakenings(terms)
            or round.privacy != terms.privacy
            or round.min_batch < terms.min_batch
        ):
            return
        encode = partial(
            contribute, layout=round.layout, privacy=terms.privacy, lowest=state.charter.scale.lowest
        )
        contribute_to(self.device, session, round, self.name, encode)

    def opinion(self, profile: Profiles, asked: Ints | None = None) -> Opinion:
        model, items = stored_model(self.device.public), np.arange(profile.catalogue_size)
        return Opinion(model.scores(profile)[0], model.stars(profile, np.zeros_like(items), items))

    def disclosed(self) -> list[str]:
        return sums_disclosed(self.device, self.name)

    @classmethod
    def simulate(cls, trial: Trial) -> Simulation:
        from likemind.methods.model.simulation import simulate

        return simulate(trial)

    @classmethod
    def perform(cls, stage: Stage) -> list[int]:
        stage.run_rounds()
        return stage.cast()


def next_round(session: LedgerSession) -> OpenRound:
    state, charter = session.state, session.state.charter
    expected = max(len(state.active_members()), charter.min_batch)
    layout = plan_round(
        stored_model(session.public), state.catalogue_size, expected, charter.privacy, charter.seats
    )
    return OpenRound(MAIN_TOPIC, layout, charter.privacy, charter.min_batch, state.trustees)


def _rebuild_model(session: LedgerSession) -> None:
    public, state, database = session.public, session.state, session.public.database
    rounds = [round for round in state.rounds_on(MAIN_TOPIC) if public.is_plausible(round.id)]
    sources = f"{[round.number for round in rounds]} {state.catalogue_size} {public.catalogue.revisions}"
    if f"{state.starter} {sources}" == public.recipe:
        return
    starter = _usable_starter(session)
    recipe = f"{state.starter if starter else None} {sources}"
    if recipe == public.recipe or not state.catalogue_size:
        return
    from likemind.methods.model.building import build_model

    releases = [release_of(r, database.value("SELECT total FROM sums WHERE round = ?", r.id)) for r in rounds]
    items = public.catalogue.get(range(state.catalogue_size))
    model = build_model(starter, releases, state.catalogue_size, state.charter.scale.lowest, items)
    with database.transaction():
        database.run("DELETE FROM model")
        database.run("INSERT INTO model VALUES (?, ?)", recipe, model.to_bytes())


def _usable_starter(session: LedgerSession) -> bytes | None:
    """Without one, the model comes from the rounds alone, and the rest of the sync goes on."""
    from likemind.methods.model.starter import decode_starter

    cid, database = session.state.starter, session.public.database
    if cid is None:
        return None
    try:
        starter: bytes | None = database.value("SELECT starter FROM starters WHERE cid = ?", cid)
        if starter is None:
            starter = session.blobs.get(cid, MOST_STARTER_BYTES)
            database.run("REPLACE INTO starters VALUES (?, ?)", cid, starter)
        decode_starter(starter)
    except (Missing, Untrustworthy) as error:
        session.problems.append(f"The starter is left out of the model. {error}")
        return None
    return starter
