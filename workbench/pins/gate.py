"""The gate: how likely a pin is to be accurate, and a move to help rather than harm.

One multinomial logistic regression, fitted on validation pins, gives the chance of each way that a
move can turn out. Every probability that is needed is a sum of those.
"""

import numpy as np
import pandas as pd

from workbench import geo
from workbench.arrays import Floats
from workbench.checkins import CheckIns
from workbench.pins.batch import Batch
from workbench.pins.choices import Gate

_OUTCOMES = pd.DataFrame(
    [
        (False, True, 1),
        (True, False, -1),
        *((verdict, verdict, change) for verdict in (True, False) for change in (1, 0, -1)),
    ],
    columns=["was_accurate", "accurate", "change"],
)
_FIXED, _BROKEN = 0, 1


def gate_evidence(batch: Batch, pins: pd.DataFrame) -> pd.DataFrame:
    """What the gate knows about moves from the before pins to `pins`."""
    before = batch.before
    moved_m = geo.distance_m(before.lat, before.lon, pins.lat, pins.lon)
    columns = {
        "log_moved_m": np.log1p(np.minimum(moved_m, 300)),
        "is_short_move": np.exp(-np.square(moved_m / 8)),
        "log_checkins": np.log1p(np.minimum(batch.checkins.counts, 1000)),
        "near_pin": _nearness(batch.checkins, pins),
        "near_before": batch.derive(_nearness_of_before),
        **{name: pins.get(name, 0.0) for name in ("score", "before_score")},
    }
    return pd.DataFrame(columns, batch.venues.index).fillna(0.0)


def _nearness(checkins: CheckIns, pins: pd.DataFrame) -> Floats:
    """How closely each venue's check-ins gather around its pin, from 0 to 1."""
    lat, lon = pins[["lat", "lon"]].to_numpy(float).T
    to_pin_m = checkins.distance_m(geo.to_metres(lat, lon, *checkins.median))
    return checkins.mean(1 / (1 + np.square(to_pin_m / 20)))


def _nearness_of_before(batch: Batch) -> Floats:
    return _nearness(batch.checkins, batch.before)


def fit_gate(evidence: pd.DataFrame, scored: pd.DataFrame) -> Gate:
    """Fit on the evidence for some moves, and on how they were `scored`."""
    from sklearn.linear_model import LogisticRegression

    was_accurate = scored.accurate ^ (scored.fixed | scored.broken)
    change = scored.better.astype(int) - scored.worse.astype(int)
    turned_out = pd.MultiIndex.from_arrays([was_accurate, scored.accurate, change])
    outcome = pd.MultiIndex.from_frame(_OUTCOMES).get_indexer(turned_out)

    mean, spread = evidence.mean().fillna(0), evidence.std().where(lambda s: s > 1e-6, np.inf)
    # A fraction of an imagined case of every outcome: none is impossible for being unseen.
    imagined = len(_OUTCOMES)
    model = LogisticRegression(max_iter=1000).fit(
        np.vstack([(evidence - mean) / spread, np.zeros((imagined, evidence.shape[1]))]),
        np.append(outcome, np.arange(imagined)),
        np.append(np.ones(len(outcome)), np.full(imagined, 0.25)),
    )
    weights = model.coef_ / spread.to_numpy()
    intercepts = model.intercept_ - weights @ mean.to_numpy()
    return Gate(features=list(evidence), weights=weights.tolist(), intercepts=intercepts.tolist())


def assess(gate: Gate, evidence: pd.DataFrame) -> pd.DataFrame:
    """The `confidence` in each pin and before pin, and the move's `margin`.

    The margin is the chance of better less the chance of worse. It is -1 where a move is
    likelier to break a pin than to fix it.
    """
    logits = evidence[gate.features].to_numpy() @ np.transpose(gate.weights) + gate.intercepts
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    chance = odds / odds.sum(axis=1, keepdims=True)
    before_confidence, confidence, margin = (chance @ _OUTCOMES.to_numpy(float)).round(4).T
    margin = np.where(chance[:, _BROKEN] > chance[:, _FIXED], -1.0, margin)
    columns = {
        "confidence": confidence,
        "before_confidence": before_confidence,
        "margin": margin,
    }
    return pd.DataFrame(columns, evidence.index)
