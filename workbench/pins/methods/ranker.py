"""The ranker rates a few dozen candidate points with a small neural network, and pins the best."""

import numpy as np
import pandas as pd
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler

from workbench.arrays import Floats
from workbench.pins.batch import Batch, GroundTruth
from workbench.pins.candidates.features import FEATURES
from workbench.pins.candidates.proposals import BEFORE, find_candidates
from workbench.pins.methods.base import PinMethod
from workbench.settings import TrainSettings

_EPOCHS = 8
_AVERAGED_EPOCHS = 4
_MAX_ROWS_PER_EPOCH = 40_000
_WORTH_DECAY_M = 8


class Ranker(PinMethod):
    name = "ranker"
    scaler: StandardScaler | None = None
    network: MLPRegressor | None = None

    @classmethod
    def examples(cls, batch: Batch, truth: GroundTruth) -> pd.DataFrame:
        """Return a row per candidate, with its features and the `worth` that the network learns.

        The worth is 0 for an inaccurate point and 1 inside the venue. In between, it falls with
        distance.
        """
        table = batch.derive(find_candidates)[:, BEFORE + 1 :]
        verdicts = truth.judge(*batch.checkins.to_degrees(table["xy"]))
        exists = ~np.isnan(verdicts.distance_m)
        nearness = np.exp(-verdicts.distance_m[exists] / _WORTH_DECAY_M)
        venue_ids = batch.venues.index[np.nonzero(exists)[0]]
        examples = pd.DataFrame(table["features"][exists], venue_ids, FEATURES)
        return examples.assign(worth=verdicts.accurate[exists] * (0.3 + 0.7 * nearness))

    def fit(self, examples: pd.DataFrame, settings: TrainSettings) -> None:
        """Train the network to predict a candidate's worth from its features."""
        features, worth = examples[list(FEATURES)].to_numpy(), examples.worth.to_numpy(np.float32)
        self.scaler = StandardScaler().fit(features)
        scaled, rng = self.scaler.transform(features), np.random.default_rng(settings.seed)
        batch_size = int(np.clip(len(worth) // 30, 1, 640))
        self.network = network = MLPRegressor(
            hidden_layer_sizes=(64, 32),
            alpha=batch_size / 2500,  # scikit-learn divides it by the batch size
            learning_rate_init=0.01,
            batch_size=batch_size,
            random_state=settings.seed,
        )
        history = []
        for _ in range(_EPOCHS):
            rows = rng.permutation(len(worth))[:_MAX_ROWS_PER_EPOCH]
            network.partial_fit(scaled[rows], worth[rows])
            history.append([weights.copy() for weights in network.coefs_ + network.intercepts_])
        # The mean of the last epochs' weights is as steady as an ensemble, for the price of one.
        latest = history[-_AVERAGED_EPOCHS:]
        for n, weights in enumerate(network.coefs_ + network.intercepts_):
            weights[:] = np.mean([epoch[n] for epoch in latest], axis=0)

    def propose(self, batch: Batch) -> pd.DataFrame:
        """Pin each venue at its best-rated candidate, and rate the before pin too."""
        table = batch.derive(find_candidates)
        exists = ~np.isnan(table["xy"][..., 0])
        if self.network is None or not exists.any():
            return batch.pins(np.nan, np.nan)
        scores = np.full(exists.shape, -np.inf)
        scores[exists] = self._rate(table["features"][exists])
        venue, best = np.arange(len(batch)), BEFORE + 1 + scores[:, BEFORE + 1 :].argmax(axis=1)
        return batch.pins(
            *batch.checkins.to_degrees(table["xy"][venue, best]),
            score=scores[venue, best].clip(0, 1),
            before_score=scores[:, BEFORE].clip(0, 1),
        )

    def importances(self, examples: pd.DataFrame) -> dict[str, float]:
        """Measure how much the ratings change when each feature in turn is shuffled."""
        if self.network is None:
            return {}
        sample = examples.sample(min(len(examples), 4000), random_state=0)[list(FEATURES)]
        ratings, change = self._rate(sample.to_numpy()), {}
        for name in FEATURES:
            shuffled = sample.assign(**{name: np.roll(sample[name], 1)})
            change[name] = float(np.mean(np.square(self._rate(shuffled.to_numpy()) - ratings)))
        return {name: value / (sum(change.values()) or 1) for name, value in change.items()}

    def _rate(self, features: Floats) -> Floats:
        assert self.scaler
        assert self.network
        # A feature that never varied in training, such as a map imported since, says nothing.
        scaled = self.scaler.transform(features.astype(float)) * (self.scaler.var_ > 1e-9)
        ratings: Floats = self.network.predict(scaled)
        return ratings.round(9)  # the last bits vary with how many rows are multiplied at once
