"""A pin model as one file, which another workspace or a production job can use."""

from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import pandas as pd
from pydantic import BaseModel, ValidationError

from workbench import importing
from workbench.errors import WorkbenchError
from workbench.files.atomic import atomic_write, explaining_disk_errors
from workbench.files.reading.options import Kind, ReadOptions
from workbench.pins.holding import HoldRule
from workbench.pins.location import LocationModel
from workbench.review.shipping import Shipping
from workbench.runs import registry
from workbench.runs.applying import apply_model
from workbench.runs.model_in_use import ModelInUse
from workbench.settings import SHIPPED, Settings
from workbench.storage.store import Store
from workbench.workers import no_progress

MODEL_FORMAT = 1
"""Raise it whenever a feature of the location model changes its meaning."""

_LARGEST_FILE_BYTES = 5_000_000


class _Header(BaseModel):
    pin_model_format: int


class _ModelFile(_Header):
    model: LocationModel


class PinModel:
    """The weights of the default method. `PinModel()` is the built-in model.

    Its file is JSON with about a hundred named numbers. It has no pickle and no check-ins, and no
    position finer than a whole degree.

    Examples
    --------
    >>> checkins = pd.DataFrame({"venue_id": "cafe", "lat": [60.17, 60.17002], "lon": 24.94})
    >>> PinModel().predict(checkins=checkins)[["venue_id", "lat", "lon"]].round(3)
      venue_id    lat    lon
    0     cafe  60.17  24.94
    """

    def __init__(self, weights: LocationModel | None = None) -> None:
        self._weights = weights or LocationModel()

    @property
    def labels(self) -> int:
        """How many labels it learned from."""
        return self._weights.labels

    @classmethod
    def load(cls, file: str | PathLike[str]) -> Self:
        """Read a file that `save` or `export model` wrote."""
        with explaining_disk_errors(Path(file)), Path(file).open("rb") as opened:
            content = opened.read(_LARGEST_FILE_BYTES)
        try:
            if (version := _Header.model_validate_json(content).pin_model_format) > MODEL_FORMAT:
                raise WorkbenchError(
                    f"{file} has model format {version}, from a newer release; this one reads up "
                    f"to format {MODEL_FORMAT}. Upgrade the workbench to use it."
                )
            weights = _ModelFile.model_validate_json(content).model
        except ValidationError as error:
            raise WorkbenchError(
                f"{file} is damaged, or is no pin model. `workbench export model` writes one."
            ) from error
        return cls(weights)

    def save(self, file: str | PathLike[str]) -> None:
        """Write the model as one file."""
        content = _ModelFile(pin_model_format=MODEL_FORMAT, model=self._weights)
        with atomic_write(Path(file)) as draft:
            draft.write_text(content.model_dump_json(indent=1), encoding="utf-8")

    def predict(
        self,
        venues: pd.DataFrame | None = None,
        checkins: pd.DataFrame | None = None,
        *,
        provider_pins: dict[str, pd.DataFrame] | None = None,
        addresses: pd.DataFrame | None = None,
        streets: pd.DataFrame | None = None,
        buildings: pd.DataFrame | None = None,
    ) -> pd.DataFrame:
        """Place pins from plain tables, exactly as `apply` would in a workspace that held them.

        Each table has the columns of a file of its kind, and any may be left out. `provider_pins`
        has a table under each provider's name.

        Returns
        -------
        The table of `Workspace.apply`.
        """
        tables: list[tuple[Kind, str | None, pd.DataFrame | None]] = [
            ("venues", None, venues),
            ("checkins", None, checkins),
            ("addresses", None, addresses),
            ("streets", None, streets),
            ("buildings", None, buildings),
        ]
        tables += [("pins", name, table) for name, table in (provider_pins or {}).items()]
        if venues is None and checkins is None:
            raise WorkbenchError("Give `predict` a table of venues, of check-ins, or both.")
        with TemporaryDirectory() as folder:
            store, settings = Store(Path(folder, "workspace")), Settings()
            for kind, source, table in tables:
                if table is not None:
                    table.to_parquet(file := Path(folder, f"{kind}.parquet"))
                    options = ReadOptions(source=source)
                    importing.import_files(store, kind, [file], options, "", no_progress)
            self.put_in_use(store)
            model = ModelInUse.of(store, settings.for_training())
            pins = apply_model(store, model, SHIPPED, None, no_progress)
            return Shipping(store, model, pins, HoldRule.of(settings)).export().reset_index()

    def put_in_use(self, store: Store) -> None:
        registry.import_model(store, self._weights.model_dump_json())
