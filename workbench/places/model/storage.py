"""A model's nested dataclasses of arrays are saved as one NumPy archive, which holds no code."""

from collections.abc import Iterator, Mapping
from dataclasses import Field, fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from workbench.errors import WorkbenchError
from workbench.files.atomic import atomic_write, explaining_disk_errors

FORMAT_VERSION = 1
_SAVED_AS = {
    "projection": "atlas",
    "position": "space",
    "spread_m": "typical_m",
    "accuracy_bins": "grades",
    "scatter_weights": "weights",
    "checkin_venues": "owners",
    "dynamics": "motion",
}
"""The file has these names for these fields. A field that is renamed must keep its saved name."""
Model = TypeVar("Model")


def save(model: object, path: Path) -> None:
    """Write the model's arrays and the format version, whole or not at all."""
    with atomic_write(path) as draft, draft.open("wb") as file:
        arrays = dict(_flatten(model, "model"))
        np.savez(file, allow_pickle=False, format_version=FORMAT_VERSION, **arrays)


def load(kind: type[Model], path: Path) -> Model:
    """Read a model of the class `kind`, or say why the file cannot be read."""
    try:
        with explaining_disk_errors(path), path.open("rb") as file:
            arrays = np.lib.npyio.NpzFile(file, allow_pickle=False)
            if (version := arrays["format_version"]) > FORMAT_VERSION:
                raise WorkbenchError(
                    f"{path.name} is a place model of format {version}, from a newer release; this "
                    f"one reads up to format {FORMAT_VERSION}. Upgrade the workbench to open it."
                )
            model: Model = _rebuild(kind, "model", arrays)
            return model
    except (BadZipFile, KeyError, ValueError) as error:
        raise WorkbenchError(f"{path.name} is not a saved place model, or is damaged.") from error


def _saved_fields(dataclass: Any) -> list[Field[Any]]:
    return [field for field in fields(dataclass) if field.metadata.get("saved", True)]


def _key(parent: str, field: str) -> str:
    return f"{parent}.{_SAVED_AS.get(field, field)}"


def _flatten(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    """Yield each array with its dotted path, such as `model.factors.coverage`."""
    if is_dataclass(value):
        for field in _saved_fields(value):
            yield from _flatten(getattr(value, field.name), _key(name, field.name))
    elif value is not None:
        yield name, np.array(value, str) if isinstance(value, pd.Index) else value


def _rebuild(kind: Any, name: str, arrays: Mapping[str, Any]) -> Any:
    """Undo `_flatten`, guided by the types of the dataclasses' fields."""
    if type(None) in get_args(kind):
        is_saved = any(f"{key}.".startswith(f"{name}.") for key in arrays)
        return _rebuild(get_args(kind)[0], name, arrays) if is_saved else None
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(*(_rebuild(f.type, _key(name, f.name), arrays) for f in _saved_fields(kind)))
    array = arrays[name]
    return pd.Index(array) if kind is pd.Index else array if array.ndim else array.item()
