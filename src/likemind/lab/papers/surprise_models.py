"""The second paper's SGD, ALS and NMF, from Surprise, whose parameters its Table 4 lists."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from itertools import repeat

import numpy as np

from likemind.lab.simulation import Simulation
from likemind.lab.trial import Trial
from likemind.maths.profiles import Floats, Ints

# Surprise is optional and has no type annotations.
_surprise = import_module("surprise")


class _Fitted(Simulation):
    def __init__(self, algorithm: str, trial: Trial, **parameters: object) -> None:
        train, self._items = trial.train, np.arange(trial.train.catalogue_size)
        if algorithm == "NMF":
            parameters["random_state"] = trial.seed % 2**32
        ratings = zip(train.owners.tolist(), train.items.tolist(), train.stars.tolist(), repeat(None))
        training = _surprise.Dataset(_surprise.Reader(rating_scale=trial.scale)).construct_trainset(
            list(ratings)
        )
        self._model = getattr(_surprise, algorithm)(verbose=False, **parameters).fit(training)

    def scores(self, members: Ints) -> Floats:
        return np.array([self.predict(np.full(len(self._items), member), self._items) for member in members])

    def predict(self, members: Ints, items: Ints) -> Floats:
        pairs = zip(members.tolist(), items.tolist(), strict=True)
        return np.array([self._model.predict(member, item).est for member, item in pairs])


_biases, _nmf = partial(_Fitted, "BaselineOnly"), partial(_Fitted, "NMF", n_factors=15, n_epochs=50)
MODELS: dict[str, Callable[[Trial], Simulation]] = {
    "SGD": partial(
        _biases, bsl_options={"method": "sgd", "reg": 0.02, "learning_rate": 0.005, "n_epochs": 20}
    ),
    "ALS": partial(_biases, bsl_options={"method": "als", "reg_i": 10, "reg_u": 15, "n_epochs": 10}),
    # Table 4 prints 0.6, where its every other value is Surprise's default.
    "NMF, λ = 0.06": partial(_nmf, reg_pu=0.06, reg_qi=0.06),
    "NMF, λ = 0.6": partial(_nmf, reg_pu=0.6, reg_qi=0.6),
}
