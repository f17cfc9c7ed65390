"""A random forest of scikit-learn's regression trees, on a table of numbers and categories.

The trees are bagged here because `RandomForestRegressor` spends as long on setting up each of these
small trees as on growing it, and holds the GIL meanwhile. A run grows a thousand of them.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from workbench.arrays import Floats
from workbench.settings import TrainSettings

if TYPE_CHECKING:
    from sklearn.tree import DecisionTreeRegressor

_DRAWS_PER_TREE = (500, 1500)
"""A tree draws a third as many venues as there are, within these bounds and never more than all."""
_MOST_OUTPUTS = 12
"""More targets than this are learned as their first principal components."""
_MOST_CATEGORIES, _LEAST_VENUES_PER_CATEGORY = 29, 5
_MISSING = -1e30
"""It lies below every number, so one split can set the missing ones apart."""


@dataclass(frozen=True)
class Encoder:
    """Turns features into numbers. Rare categories share a column with those never seen."""

    numbers: list[str]
    categories: dict[str, pd.Index]
    """The common values of each text feature."""

    @classmethod
    def fit(cls, features: pd.DataFrame) -> Self:
        categories = {}
        for name, column in features.select_dtypes("str").items():
            values, counts = np.unique(column.to_numpy(object), return_counts=True)
            common = np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]
            categories[name] = pd.Index(
                values[common[counts[common] >= _LEAST_VENUES_PER_CATEGORY]], dtype="str"
            )
        return cls([name for name in features if name not in categories], categories)

    @property
    def feature_of_column(self) -> list[str]:
        """The feature that each column of the encoded table comes from."""
        texts = [name for name, common in self.categories.items() for _ in range(len(common) + 1)]
        return [*self.numbers, *texts]

    def encode(self, features: pd.DataFrame) -> np.ndarray:
        columns = [np.nan_to_num(features[self.numbers].to_numpy(float), nan=_MISSING)]
        for name, common in self.categories.items():
            columns.append(np.eye(len(common) + 1)[common.get_indexer(features[name])])
        return np.ascontiguousarray(np.hstack(columns), np.float32)


@dataclass(frozen=True)
class RandomForest:
    encoder: Encoder
    trees: list["DecisionTreeRegressor"]
    mean: Floats
    axes: Floats
    """The trees' outputs times these, plus the `mean`, are the targets."""

    @classmethod
    def fit(cls, features: pd.DataFrame, targets: Floats, settings: TrainSettings) -> Self:
        """`targets` has a row per venue. The same rows and seed give the same forest."""
        import sklearn
        from sklearn.tree import DecisionTreeRegressor

        encoder, mean = Encoder.fit(features), targets.mean(axis=0)
        inputs, axes = encoder.encode(features), _principal_axes(targets - mean)
        # Rounded, so that last bits which differ between machines seldom tip a split.
        outputs = ((targets - mean) @ axes.T).round(6)
        draws = min(len(inputs), int(np.clip(len(inputs) // 3, *_DRAWS_PER_TREE)))
        random, trees = np.random.RandomState(settings.seed), []
        with sklearn.config_context(skip_parameter_validation=True, assume_finite=True):
            for _ in range(settings.trees):
                times_drawn = np.bincount(random.randint(len(inputs), size=draws))
                rows = np.flatnonzero(times_drawn)
                tree = DecisionTreeRegressor(
                    min_samples_leaf=settings.min_leaf, max_features=1 / 3, random_state=random
                )
                trees.append(
                    tree.fit(inputs[rows], outputs[rows], times_drawn[rows], check_input=False)
                )
        return cls(encoder, trees, mean, axes)

    def predict(self, features: pd.DataFrame) -> Floats:
        """A row of targets per venue, which does not depend on the other venues."""
        inputs = self.encoder.encode(features)
        by_tree = (tree.tree_.value[tree.tree_.apply(inputs), :, 0] for tree in self.trees)
        outputs = sum(by_tree) / len(self.trees)
        targets: Floats = self.mean + np.einsum("vo,ot->vt", outputs, self.axes)
        return targets

    def importances(self) -> dict[str, float]:
        """The share of the trees' gain that each feature brings, with all of its categories."""
        gains = sum(tree.feature_importances_ for tree in self.trees)
        by_feature = pd.Series(gains, self.encoder.feature_of_column).groupby(level=0).sum()
        return dict(by_feature / (by_feature.sum() or 1))


def _principal_axes(centred: Floats) -> Floats:
    """The directions in which the targets vary most, as rows.

    A split costs time for each output, and neighbouring cells of a grid say nearly the same.
    """
    if centred.shape[1] <= _MOST_OUTPUTS:
        return np.eye(centred.shape[1])
    if len(centred) < centred.shape[1]:
        return np.asarray(np.linalg.svd(centred, full_matrices=False).Vh[:_MOST_OUTPUTS])
    return np.asarray(np.linalg.eigh(centred.T @ centred).eigenvectors.T[-_MOST_OUTPUTS:])
