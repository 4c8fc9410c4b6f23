"""Central recommenders that see every training rating, to show what privacy costs."""

from collections.abc import Callable

from likemind.lab.baselines.ease import tuned_ease
from likemind.lab.baselines.simple import Biases, Popular, Random
from likemind.lab.baselines.user_knn import UserKnn
from likemind.lab.simulation import Simulation
from likemind.lab.trial import Trial

BASELINES: dict[str, Callable[[Trial], Simulation]] = {
    "random": Random,
    "popular": Popular,
    "biases": Biases,
    "user-knn": UserKnn,
    "ease": tuned_ease,
}
