"""`bucket-average` on a node."""

from typing import TYPE_CHECKING

import msgspec

from likemind.errors import BadInput
from likemind.methods import bucket_average
from likemind.methods.bucket_average import Settings
from likemind.node.buckets.method import BucketMethod
from likemind.node.home import Consent

if TYPE_CHECKING:
    from likemind.community.state import State
    from likemind.node.buckets.place import Place
    from likemind.roles.party import Party


class BucketAverage(BucketMethod[Settings]):
    name = "bucket-average"
    default, paper = Settings(), msgspec.structs.replace(bucket_average.PAPER, noisy=True)

    @classmethod
    def check(cls, settings: Settings) -> None:
        if not settings.noisy:
            raise BadInput(
                "Two sums without noise can be subtracted to expose one member, so only `likemind evaluate` "
                "runs them; leave out `noisy`."
            )

    @classmethod
    def disclosure(cls, consent: Consent) -> str:
        settings = cls.read(consent.settings)
        return (
            f"Your ratings go, masked, into a noisy sum of at least {settings.smallest} members of your "
            "bucket, whose totals for each item every member can read. These sums have the same trustees as "
            "the model's and a second budget of the community's ε, so together they tell more than either. "
            f"{cls.bucket_disclosure(settings)}"
        )

    def organise(self, party: Party) -> None:
        from likemind.node.buckets.summing import run_rounds

        super().organise(party)
        if not party.queued():
            run_rounds(party, self.read(party.state.charter.methods[self.name]))

    def take_part(self, place: Place, settings: Settings, consent: Consent) -> None:
        from likemind.community.buckets import Post
        from likemind.node.buckets import summing

        if place.post(Post(place.bucket)):
            return
        summing.contribute(place, settings)
        rounds = summing.released_for(place.party.key, place.party.state, place.board, settings)
        source = place.digest([round.id for round in rounds])
        if rounds and not self.is_gathered(consent, source):
            releases, complete = summing.fetch_releases(place, rounds)
            if releases:
                evidence = bucket_average.gather(releases, settings, place.scorer)
                self.store(consent, source if complete else b"", evidence)

    def status(self, state: State) -> list[str]:
        from likemind.node.buckets.summing import describe_rounds

        consent = self.node.consent(self.name)
        rounds = describe_rounds(self.node, state, self.read(consent.settings)) if consent else []
        return super().status(state) + rounds

    def disclosed(self) -> list[str]:
        from likemind.node.buckets.summing import sums_disclosed

        return super().disclosed() + sums_disclosed(self.node)
