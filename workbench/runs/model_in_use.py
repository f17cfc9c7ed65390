"""The model that places a workspace's pins: a run's, an imported one, or the built-in one."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from workbench.errors import WorkbenchError
from workbench.pins.location import LocationModel
from workbench.pins.methods.ranker import Ranker
from workbench.pins.model import Model
from workbench.runs import fitted_methods, registry
from workbench.runs.fitted_methods import StoredMethod
from workbench.runs.run import Run, list_runs
from workbench.settings import SHIPPED, TrainSettings
from workbench.storage.store import Store

BUILT_IN = "built-in"
IMPORTED = "imported"


@dataclass(frozen=True)
class PlainMethods:
    """The methods of a model that needs no run. Like `StoredMethod`, it can go to a worker."""

    location_model: LocationModel
    threshold: float
    folder: Path
    """A folder that a worker must be able to see."""

    def load(self) -> Model:
        return Model.without_run(self.location_model, self.threshold)


@dataclass(frozen=True)
class ModelInUse:
    name: str
    """A run's number, `imported` or `built-in`. Exports have it in their `run` column."""
    settings: TrainSettings
    run: Run | None = None
    location_model: LocationModel | None = None
    """The weights, where there is no run."""

    @classmethod
    def of_run(cls, run: Run) -> Self:
        return cls(run.id, run.record.settings, run)

    @classmethod
    def of(cls, store: Store, settings: TrainSettings) -> Self:
        """An imported model, until a run is trained or promoted; else the run in use, if any."""
        if registry.uses_imported_model(store):
            return cls.without_run(store, settings, IMPORTED)
        if list_runs(store):
            return cls.of_run(registry.run_in_use(store))
        return cls.without_run(store, settings, BUILT_IN)

    @classmethod
    def without_run(cls, store: Store, settings: TrainSettings, name: str) -> Self:
        """The built-in model, or the one that was imported last."""
        weights = registry.imported_model(store) if name == IMPORTED else "{}"
        return cls(name, settings, None, LocationModel.model_validate_json(weights))

    @property
    def title(self) -> str:
        """What to call it in the middle of a sentence."""
        return f"run {self.name}" if self.run else f"the {self.name} model"

    @property
    def version(self) -> str:
        """Changes whenever the model behind the name does."""
        state = self.run.record.at if self.run else f"{self.location_model!r} {self.settings!r}"
        return hashlib.sha256(state.encode()).hexdigest()

    def resolve(self, method: str) -> str:
        """The name of one of its methods. `shipped` stands for the default method."""
        if self.run:
            return self.run.resolve(method)
        names = Model.without_run(LocationModel(), 0).methods
        if method != SHIPPED and method not in names:
            raise WorkbenchError(
                f"Without a run there is no method {method!r}. Use {', '.join(names)}, or train."
            )
        return Ranker.name if method == SHIPPED else method

    def find_method(self, store: Store, method: str) -> StoredMethod | PlainMethods:
        """Find a method's fitted state, refitting it first if need be."""
        if self.run:
            return fitted_methods.stored_method(store, self.run, method)
        assert self.location_model
        return PlainMethods(self.location_model, self.settings.threshold or 0, store.root)

    def ranker(self, store: Store) -> Ranker:
        ranker = self.find_method(store, Ranker.name).load().methods[Ranker.name]
        assert isinstance(ranker, Ranker)
        return ranker

    def caveats(self) -> list[str]:
        """What to know of its pins, beside what a run's report says."""
        if self.run:
            return list(filter(None, [fitted_methods.refit_note(self.run)]))
        return [
            f"The confidence of {self.title} is unchecked: no label of this workspace has tested "
            "it. Label some venues and train, to improve it and to learn how good it is."
        ]
