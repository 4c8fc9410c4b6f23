"""`private-knn` on a node."""

from typing import TYPE_CHECKING, ClassVar

from likemind.device.home import Consent
from likemind.maths.profiles import Ints, Profiles
from likemind.methods.buckets.method import CellMethod
from likemind.methods.buckets.settings import MOST_WANTED_ITEMS
from likemind.methods.contract import Opinion
from likemind.methods.private_knn.asking import PAPER, PrivateKnnSettings
from likemind.protocol.charter import Settings

if TYPE_CHECKING:
    from likemind.methods.buckets.place import Place
    from likemind.methods.simulation import Simulation, Trial
    from likemind.protocol.state import State


class PrivateKnn(CellMethod[PrivateKnnSettings]):
    name = "private-knn"
    demo_settings: ClassVar[Settings] = {"bucket_size": 25}
    demo_steps = "compare", "ask", "answer", "read the answers"
    default, paper = PrivateKnnSettings(), PAPER

    @classmethod
    def disclosure(cls, consent: Consent) -> str:
        settings = cls.parse(consent.settings)
        vector = (
            "one summary of your tastes, with noise from a further budget of the community's ε"
            if settings.noisy_taste
            else "a summary of your ratings without noise, from which single ratings can be read"
        )
        exact = (
            f"The first {settings.exact_answers} answers are exact; the rest"
            if settings.exact_answers
            else "Answers"
        )
        return (
            f"Your bucket mates learn how alike you are, and one who cheats can read {vector}. They can ask "
            f"whether and how you rated an item: {settings.answers_each} items each, and "
            f"{settings.answers_in_all} in all. {exact} carry {cls.noise_disclosure(consent)}, and never "
            f"change. Your nearest mates see what you ask about: {settings.candidates} unrated items that "
            "you may like, and any that you estimate by this method. From those they can guess at your "
            f"tastes. {cls.bucket_disclosure(settings)}"
        )

    def take_part(self, place: Place, settings: PrivateKnnSettings, consent: Consent) -> None:
        from likemind.methods.private_knn.exchange import Exchange

        exchange = Exchange(place, settings, self.level(consent))
        hearing = exchange.run(self._wanted())
        source = place.digest(hearing.items.tobytes(), hearing.heard.tobytes(), hearing.weights.tobytes())
        if hearing.has_answers and not self.is_stored(consent, source):
            self.store(consent, source, exchange.gather(hearing))

    def opinion(self, profile: Profiles, asked: Ints | None = None) -> Opinion:
        """Mates hear of `asked` at the next sync. Until they answer, the baseline's stars stand."""
        if asked is not None and self.device.consent(self.name):
            home = self.device.home
            with home.database.transaction():
                wanted = list(dict.fromkeys([*asked.tolist(), *self._wanted()]))[:MOST_WANTED_ITEMS]
                home.remember(f"{self.name} wanted", (home.joined.community, wanted))
        return super().opinion(profile, asked)

    def status(self, state: State) -> list[str]:
        from likemind.methods.private_knn.memory import describe_mates

        consent = self.device.consent(self.name)
        mates = describe_mates(self.device, state, self.parse(consent.settings)) if consent else []
        return super().status(state) + mates

    def disclosed(self) -> list[str]:
        from likemind.methods.private_knn.memory import answers_disclosed

        return super().disclosed() + answers_disclosed(self.device)

    @classmethod
    def simulate(cls, trial: Trial) -> Simulation:
        from likemind.methods.private_knn.simulation import simulate

        return simulate(trial)

    def _wanted(self) -> list[int]:
        home = self.device.home
        community, wanted = home.recall(f"{self.name} wanted", tuple[bytes, list[int]]) or (None, [])
        return wanted if community == home.joined.community else []
