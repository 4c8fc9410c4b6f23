"""A community's terms in words, as a member sees them before agreeing."""

from msgspec import Struct

from likemind.community.state import State
from likemind.node.home import Consent, Servers
from likemind.node.methods import method_class


class Offer(Struct, frozen=True):
    """`trustees` holds None for an empty seat. `disclosures` are those of the methods being turned on."""

    community: str
    id: str
    kind: str
    scale: str
    epsilon: float
    delta: float
    unit: str
    min_batch: int
    trustees: list[str | None]
    as_trustee: bool
    allowed: list[str]
    disclosures: dict[str, str]
    changes: list[str]
    runs_on: list[str]

    def paragraphs(self) -> list[str]:
        protected = (
            "all your ratings are" if self.unit == "member" else "your whole history with any one item is"
        )
        seats = [trustee for trustee in self.trustees if trustee]
        if empty := self.trustees.count(None):
            seats.append(f"{empty} that the organiser will pick")
        low, high = self.scale.split(":")
        unused = [name for name in self.allowed if name not in self.disclosures]
        return [
            f"{self.community} ({self.id[:12]}): a community for {self.kind} ratings from {low} to {high}.",
            *([f"Since you last agreed, {'; '.join(self.changes)}."] if self.changes else []),
            "Your ratings stay on this device. What leaves it is a masked contribution to a noisy sum of at "
            f"least {self.min_batch} members. Over all rounds together, {protected} differentially private "
            f"with ε = {self.epsilon:g} and δ = {self.delta:g}.",
            f"Trustees: {', '.join(seats)}. That ε holds against anyone with at most one seat. Whoever "
            f"controls all {len(self.trustees)} can read contributions.",
            *(
                ["You will be a trustee: rounds wait for you to run `likemind sync` or `likemind serve`."]
                if self.as_trustee
                else []
            ),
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


def offer(
    state: State, servers: Servers, sharing: dict[str, Consent], as_trustee: bool, changes: list[str]
) -> Offer:
    charter = state.charter
    trustees = [state.label(holder) if holder else None for holder in state.seats]
    if as_trustee and None in trustees:
        trustees[trustees.index(None)] = "you"
    return Offer(
        charter.name,
        state.community.hex(),
        charter.kind,
        str(charter.scale),
        charter.privacy.epsilon,
        charter.privacy.delta,
        charter.privacy.unit,
        charter.min_batch,
        trustees,
        as_trustee,
        list(charter.methods),
        {name: method_class(name).disclosure(consent) for name, consent in sharing.items()},
        changes,
        [name for name, url in (("Ethereum", servers.ledger), ("IPFS", servers.ipfs)) if url],
    )
