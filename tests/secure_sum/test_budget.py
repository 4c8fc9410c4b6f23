import numpy as np
import pytest

from likemind import Item
from likemind.protocol.accounting import Privacy
from likemind.secure_sum.budget import Budget
from tests.clubs import FILMS, Club

RHO = Privacy().rho


def paid(member):
    """What the latest contribution cost, by catalogue position."""
    return {
        item.position: item.rho for item in Budget(member.device.home.database, "model").charges()[-1].items
    }


def contribute_to_a_new_round(club, member):
    club.next_round()
    member.sync(ready=True)


@pytest.mark.parametrize("unit", ["rating", "member"])
def test_many_rounds_leave_every_rating_within_epsilon(club, unit):
    member = club.found(unit=unit).join()
    random = np.random.default_rng(0)
    for _ in range(15):
        member.rate(FILMS[random.integers(6)].id, int(random.integers(1, 6)))
        if random.random() < 0.3:
            member.unrate(member.ratings()[0].id)
        contribute_to_a_new_round(club, member)
    charges = Budget(member.device.home.database, "model").charges()
    costs = [
        sum(
            charge.rho + sum(item.rho for item in charge.items if item.position == film) for charge in charges
        )
        for film in range(6)
    ]
    assert len(charges) == 15
    assert 0.9 * RHO < max(costs) <= RHO
    assert 3.7 < member.privacy().epsilon_spent <= 4


def test_deleting_or_rejoining_gives_no_budget_back(club):
    member = club.found().join({"f0": 5})
    member.sync(ready=True)
    first = paid(member)[0]
    member.unrate("f0")
    member.leave()
    assert member.privacy().epsilon_spent > 0
    club.join({"Film 0 (1980)": 5, "f1": 5}, node=member)
    contribute_to_a_new_round(club, member)
    assert paid(member)[1] == pytest.approx(club.round.layout.fraction * RHO)
    assert paid(member)[0] < paid(member)[1] and first + paid(member)[0] <= RHO


def test_a_charge_follows_a_rating_that_is_matched_again(club):
    member = club.found().join({"f0": 5})
    member.sync(ready=True)
    first = paid(member)[0]
    member.match("f0", "f7")
    member.rate("f0", 5)
    contribute_to_a_new_round(club, member)
    assert paid(member).keys() == {0, 7}
    assert max(paid(member).values()) + first <= RHO


def test_a_charge_follows_a_work_to_another_community(club, tmp_path):
    member = club.found().join({"f3": 5})
    member.sync(ready=True)
    first = paid(member)[3]
    member.unrate("f3")
    member.leave()
    other = Club(tmp_path / "other").found(catalogue=[Item("x", "Film 3", 1983), Item("y", "Unseen", 2000)])
    try:
        other.join({"x": 5, "y": 5}, node=member).sync(ready=True)
    finally:
        other.close()
    assert paid(member)[0] < 0.5 * paid(member)[1]
    assert first + paid(member)[0] <= RHO
