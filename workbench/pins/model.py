"""A fitted model: every method, and the choice of the one whose pins ship."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import skops.io

from workbench.errors import WorkbenchError
from workbench.pins.batch import Batch
from workbench.pins.methods import METHODS, PinMethod

SHIPPED = "shipped"

# What the methods store beyond the types that skops trusts by itself.
_TRUSTED = ["numpy.dtype", "sklearn.tree._tree.Tree"]


def fit_methods(examples: Mapping[str, pd.DataFrame], seed: int) -> dict[str, PinMethod]:
    methods = {name: METHODS[name]() for name in examples}
    for name, method in methods.items():
        if len(examples[name]):
            method.fit(examples[name], seed)
    return methods


def with_reasons(batch: Batch, pins: pd.DataFrame) -> pd.DataFrame:
    """Say why each pin is where it is, and keep the before pin where there is no proposal."""
    reason = np.select(
        [batch.checkins.counts == 0, pins.lat.isna()], ["no check-ins", "no cluster"], "proposed"
    )
    before = batch.before
    return pins.assign(
        lat=pins.lat.fillna(before.lat), lon=pins.lon.fillna(before.lon), reason=reason
    )


@dataclass(frozen=True)
class Model:
    methods: dict[str, PinMethod]
    default: str

    def pins(self, batch: Batch, method: str = SHIPPED) -> pd.DataFrame:
        name = self.default if method == SHIPPED else method
        return with_reasons(batch, self.methods[name].propose(batch))

    def save(self, path: Path) -> None:
        learned = {name: vars(method) for name, method in self.methods.items()}
        skops.io.dump({"methods": learned, "default": self.default}, path)

    @classmethod
    def load(cls, path: Path) -> "Model":
        try:
            stored = skops.io.load(path, trusted=_TRUSTED)
        except skops.io.exceptions.UntrustedTypesFoundException as error:
            raise WorkbenchError(f"{path} holds code that is not a model: {error}") from error
        methods = {name: METHODS[name]() for name in stored["methods"]}
        for name, method in methods.items():
            vars(method).update(stored["methods"][name])
        return cls(methods, stored["default"])
