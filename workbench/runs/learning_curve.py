"""A run's learning curve. It takes twenty more fits, so it is drawn when it is first asked for."""

import hashlib
from importlib.metadata import version
from typing import get_args

import pandas as pd
from pydantic import BaseModel

from workbench.evaluation.comparison import Comparison
from workbench.evaluation.intervals import share_interval
from workbench.evaluation.report import fair_sample
from workbench.files.atomic import atomic_write
from workbench.files.reading.options import Kind
from workbench.pins.learning_curve import verdicts_by_label_count
from workbench.runs.feature_version import feature_version
from workbench.runs.fitted_methods import frozen_truth, method_class
from workbench.runs.run import Run
from workbench.storage import imports


class LearningCurve(BaseModel):
    """A method's accuracy on a run's held-out venues, by the number of training labels."""

    method: str
    """The run's default method if it learns, or else the ranker."""
    points: list[dict[str, float]]
    """Each has `labels` and `accuracy`, and the `low` and `high` ends of its 95% interval."""
    last_doubling: Comparison | None
    """What the second half of the training labels added. None if there are too few to halve."""

    def table(self) -> pd.DataFrame:
        """A row per point."""
        return pd.DataFrame(self.points)


def learning_curve(run: Run) -> LearningCurve:
    """The curve that the run stored, or else one from its frozen labels, which is then cached."""
    record, store = run.record, run.store
    if record.learning_curve is not None:
        return LearningCurve(
            method=record.curve_method,
            points=record.learning_curve,
            last_doubling=record.last_doubling,
        )
    kinds = [kind for kind in get_args(Kind) if kind != "labels"]
    data = [imports.live_imports(store, kind).folder.tolist() for kind in kinds]
    depends_on = record.model_dump_json(), data, feature_version(), version("scikit-learn")
    digest = hashlib.sha256(str(depends_on).encode()).hexdigest()[:16]
    file = store.root / "cache" / "learning-curves" / f"{run.id}-{digest}.json"
    if file.exists():
        return LearningCurve.model_validate_json(file.read_bytes())
    curve = _draw(run)
    if store.is_writable():
        file.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(file) as draft:
            draft.write_text(curve.model_dump_json(), encoding="utf-8")
    return curve


def _draw(run: Run) -> LearningCurve:
    kind, labels = method_class(run, run.record.curve_method), run.labels
    verdicts = verdicts_by_label_count(kind, frozen_truth(run.store, run, kind))
    verdicts = verdicts.loc[fair_sample(labels.loc[verdicts.index])]
    points = []
    for count, accurate in verdicts.items():
        low, high = share_interval(accurate, labels.group[verdicts.index])
        points.append({"labels": count, "accuracy": accurate.mean(), "low": low, "high": high})
    last_two = verdicts.iloc[:, -2:].rename(columns="{:,} labels".format)
    doubling = Comparison.of(last_two, labels.group) if last_two.shape[1] == 2 else None
    return LearningCurve(method=kind.name, points=points, last_doubling=doubling)
