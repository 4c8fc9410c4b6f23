"""Central recommenders that see every training rating, to show what privacy costs."""

from collections.abc import Callable

from likemind.lab.baselines import ease, user_knn
from likemind.lab.baselines.simple import Biases, Popular, Random
from likemind.lab.simulation import Simulation
from likemind.lab.trial import Trial

BASELINES: dict[str, Callable[[Trial], Simulation]] = {
    "random": Random,
    "popular": Popular,
    "biases": Biases,
    "user-knn": user_knn.UserKnn,
    "ease": ease.tuned_ease,
}
SETTINGS = {"user-knn": user_knn.Settings(), "ease": ease.Settings()}
