"""A pin model as one file, which another workspace or a production job can use."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import pandas as pd
from pydantic import BaseModel, ValidationError

from workbench import importing
from workbench.display import as_html
from workbench.errors import WorkbenchError
from workbench.files.atomic import atomic_write, explaining_disk_errors
from workbench.files.reading.in_memory import EmptyTableError
from workbench.files.reading.options import Kind, ReadOptions
from workbench.files.reading.wording import worded_as
from workbench.pin_points import with_points
from workbench.pins.holding import HoldRule
from workbench.pins.location import LocationModel
from workbench.review.exporting import unsorted_export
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
_log = logging.getLogger(__name__)


class _Header(BaseModel):
    pin_model_format: int


class _ModelFile(_Header):
    model: LocationModel


@dataclass(frozen=True)
class _PredictWording:
    """Names an import's options as `predict` takes them for one of its tables."""

    argument: str

    def option(self, name: str, value: str) -> str:
        return f"read_options={ {self.argument: {name: value or '...'}} }"

    def column(self, field: str, column: str | None) -> str:
        columns = {field: "NAME" if column is None else column}
        return f"read_options={ {self.argument: {'columns': columns}} }"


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
        if not isinstance(weights, LocationModel | None):
            raise WorkbenchError("To read a model from a file, use `PinModel.load`.")
        self._weights = weights or LocationModel()

    def __repr__(self) -> str:
        return f"<PinModel, {self._origin()}>"

    def _repr_html_(self) -> str:
        weights = len(self._weights.node_weights) + len(self._weights.site_weights)
        cells = {"Labels": f"{self.labels:,}", "Weights": f"{weights:,}"}
        return as_html(f"Pin model, {self._origin()}", {"": cells})

    def _origin(self) -> str:
        return f"learned from {self.labels:,} labels" if self.labels else "built in"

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
        venues: object = None,
        checkins: object = None,
        *,
        provider_pins: Mapping[str, object] | None = None,
        addresses: object = None,
        streets: object = None,
        buildings: object = None,
        read_options: Mapping[str, Mapping[str, Any]] | None = None,
        geometry: bool = True,
    ) -> pd.DataFrame:
        """Place pins from plain tables, exactly as `apply` would in a workspace that held them.

        Each table is anything that `Workspace.import_table` takes, and is read and checked in the
        same way. Any but one of `venues` and `checkins` may be left out or empty. Rows that cannot
        be used are counted in a warning to `logging`. Neither the model nor the tables are changed.

        Parameters
        ----------
        provider_pins
            A table under each provider's name.
        read_options
            The options of `import_table` for some of the tables, as in
            `{"checkins": {"timezone": "Europe/Helsinki"}}`.
        geometry
            With False, give a plain DataFrame without the points.

        Returns
        -------
        The table of `Workspace.apply`, sorted by `venue_id`.
        """
        if not isinstance(provider_pins, Mapping | None):
            raise WorkbenchError("Give `provider_pins` by name, as in {'geocoder': table}.")
        tables: list[tuple[Kind, str | None, object]] = [
            ("venues", None, venues),
            ("checkins", None, checkins),
            ("addresses", None, addresses),
            ("streets", None, streets),
            ("buildings", None, buildings),
        ]
        tables += [("pins", name, table) for name, table in (provider_pins or {}).items()]
        read_options = read_options or {}
        if unknown := read_options.keys() - {_argument_for(kind) for kind, _, _ in tables}:
            raise WorkbenchError(f"`read_options` names {min(unknown)!r}, which is no table here.")
        with TemporaryDirectory() as folder:
            store, settings = Store(Path(folder, "workspace")), Settings()
            imported = set()
            for kind, provider, table in tables:
                options = _options(read_options.get(_argument_for(kind), {}), provider)
                if table is not None and _import(store, kind, table, options):
                    imported.add(kind)
            if not imported & {"venues", "checkins"}:
                raise WorkbenchError("Give `predict` some rows of venues, of check-ins or of both.")
            if self._weights != LocationModel():
                self.put_in_use(store)
            model = ModelInUse.of(store, settings.for_training())
            placed = apply_model(store, model, SHIPPED, None, no_progress)
            shipping = Shipping(store, model, placed, HoldRule.of(settings))
            pins = pd.concat(unsorted_export(store, shipping)[0]).sort_index().reset_index()
        return with_points(pins) if geometry else pins

    def put_in_use(self, store: Store) -> None:
        registry.import_model(store, self._weights.model_dump_json())


def _argument_for(kind: Kind) -> str:
    return "provider_pins" if kind == "pins" else kind


def _options(given: Mapping[str, Any], provider: str | None) -> ReadOptions:
    known = [field.name for field in fields(ReadOptions) if field.name != "source"]
    if unknown := given.keys() - known:
        raise WorkbenchError(f"{min(unknown)!r} is no read option. Use {', '.join(known)}.")
    return ReadOptions(**given, source=provider)


def _import(store: Store, kind: Kind, table: object, options: ReadOptions) -> bool:
    """Import a table if it has rows, and log what an import's summary would warn of."""
    name = options.source or kind
    if isinstance(table, str | PathLike):
        raise WorkbenchError(f"`predict` takes tables, not paths. Read {table} with pandas first.")
    try:
        with worded_as(_PredictWording(_argument_for(kind))):
            outcome = importing.import_table(store, kind, table, name, options, "", no_progress)
    except EmptyTableError as error:
        _log.warning("%s", error)
        return False
    for reason, rows in outcome.rejected.items():
        _log.warning("%s: %d rows were left out (%s).", name, rows, reason)
    for note in outcome.notes:
        _log.log(
            logging.WARNING if note.startswith("Warning") else logging.INFO, "%s: %s", name, note
        )
    return True
