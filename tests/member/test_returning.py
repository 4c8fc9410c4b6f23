"""A member whose home is gone, with no backup, joins again with the same ratings."""

from likemind import Item
from likemind.secure_sum.spending import settled_budget

RATINGS = {"f0": 5, "f1": 4, "late": 5}


def spent(node):
    device = node.device
    payers = device.library.payers()
    costs = settled_budget(device, "model").spent_on(payers, device.home.joined.community)
    return {device.catalogue.get([p.position])[0].id: cost for p, cost in zip(payers, costs, strict=True)}


def test_a_returning_member_never_spends_a_rating_twice_and_a_newcomer_loses_nothing(club):
    club.found(epsilon=100)
    original, *others = club.contributors(4, {"f0": 5, "f1": 4})
    club.organiser.add_items([Item("late", "Late")])
    club.finish_round()
    original.rate(Item("late", "Late"), 5)
    for member in (original, *others):
        member.sync()
    lost, whole = spent(original), club.state.charter.privacy.rho
    assert min(lost.values()) > 0

    back, newcomer = club.join(RATINGS, returning=True), club.join(RATINGS)
    assert set(spent(newcomer).values()) == {0}
    assert all(lost[id] * (1 - 1e-9) <= cost <= whole * (1 + 1e-9) for id, cost in spent(back).items())
    # The original's contribution is in the open round.
    assert back.sync(ready=True).done == []
    assert "Contributed" in newcomer.sync(ready=True).done[0]

    club.organiser.add_items([Item("new", "New")])
    back.sync()
    back.rate("new", 5)
    before = spent(back)
    assert before["new"] == 0
    club.finish_round()
    assert "Contributed" in back.sync().done[0]
    after = spent(back)
    assert after["new"] > 0
    assert all(lost[id] + after[id] - before[id] <= whole * (1 + 1e-9) for id in RATINGS)
    assert back.privacy().epsilon_spent <= 100 + 1e-6
