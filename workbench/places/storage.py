"""Saving nested dataclasses of arrays as one NumPy archive, which holds no code."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from workbench.data.files import explaining_disk_errors, replacing
from workbench.errors import WorkbenchError

FORMAT_VERSION = 1
Model = TypeVar("Model")


def save(model: object, path: Path) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        arrays = dict(_flatten(model, "model"))
        np.savez(file, allow_pickle=False, format_version=FORMAT_VERSION, **arrays)


def load(kind: type[Model], path: Path) -> Model:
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


def _flatten(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if is_dataclass(value):
        for field in fields(value):
            yield from _flatten(getattr(value, field.name), f"{name}.{field.name}")
    elif value is not None:
        yield name, np.array(value, str) if isinstance(value, pd.Index) else value


def _rebuild(kind: Any, name: str, arrays: Mapping[str, Any]) -> Any:
    if type(None) in get_args(kind):
        is_saved = any(f"{key}.".startswith(f"{name}.") for key in arrays)
        return _rebuild(get_args(kind)[0], name, arrays) if is_saved else None
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(*(_rebuild(f.type, f"{name}.{f.name}", arrays) for f in fields(kind)))
    array = arrays[name]
    return pd.Index(array) if kind is pd.Index else array if array.ndim else array.item()
