"""`open-profiles` on a node."""

from typing import TYPE_CHECKING

from likemind.methods import open_profiles
from likemind.methods.open_profiles import Settings
from likemind.node.buckets.method import CellMethod
from likemind.node.home import Consent

if TYPE_CHECKING:
    from likemind.node.buckets.place import Place


class OpenProfiles(CellMethod[Settings]):
    name = "open-profiles"
    default, paper = Settings(), open_profiles.PAPER

    @classmethod
    def disclosure(cls, consent: Consent) -> str:
        return (
            "Treat your ratings as public. Every member can read and keep your whole profile, under your "
            f"name, with {cls.noise_disclosure(consent)}. Anyone who knows some of your ratings can "
            "recognise it and guess most of the rest. An unchanged rating keeps its noise for ever, so "
            "publishing again shows which items you have rated since. "
            f"{cls.bucket_disclosure(cls.read(consent.settings))}"
        )

    def take_part(self, place: Place, settings: Settings, consent: Consent) -> None:
        from likemind.node.buckets import publishing

        noise = settings.perturbation(place.scorer.scale, self.node.home.joined.terms.privacy)
        if publishing.publish(place, noise, self.level(consent)):
            return
        profiles = publishing.collect(place)
        ratings = place.profile.items.tobytes(), place.profile.stars.tobytes()
        source = place.digest(place.board.function, [post for post, _ in profiles], ratings)
        if profiles and not self.is_gathered(consent, source):
            self.store(consent, source, publishing.gather(place, profiles, noise, settings))

    def disclosed(self) -> list[str]:
        from likemind.node.buckets.publishing import profiles_disclosed

        return super().disclosed() + profiles_disclosed(self.node)
