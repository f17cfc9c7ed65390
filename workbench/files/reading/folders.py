"""Finding what a folder or a pattern such as `exports/*.csv` stands for."""

import glob
import os
import re
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

from workbench.errors import WorkbenchError
from workbench.files.atomic import explaining_disk_errors
from workbench.files.reading import parquet
from workbench.files.reading.datasets import Dataset, Part, Source

_WILDCARD = re.compile(r"[*?[]")
_PARTITION = re.compile(r"([^=]+)=(.*)", re.DOTALL)
_MISSING_KEY = "__HIVE_DEFAULT_PARTITION__"
_VERSIONED_TABLES = {
    "Delta Lake": "_delta_log",
    "Iceberg": "metadata/*.metadata.json",
    "Hudi": ".hoodie",
}
"""What gives each away. Their folders keep the files of rows that have since been deleted."""


def find_sources(paths: Iterable[Path]) -> list[Source]:
    """A file is itself, and a folder is one dataset. A pattern is all that it matches.

    A pattern that reaches into partitions is one dataset too, so that its rows keep their keys.
    """
    sources: list[Source] = []
    for given in paths:
        # A shell leaves the tilde of a quoted pattern as it is.
        path = given.expanduser() if given.parts[:1] == ("~",) else given
        with explaining_disk_errors(path):
            is_pattern = _WILDCARD.search(str(path)) and not os.path.lexists(path)
            sources += _expand(path) if is_pattern else [_file_or_folder(path)]
    return sources


def _file_or_folder(path: Path) -> Source:
    if not path.is_dir():
        return path
    return _dataset(path.resolve().name, path, _files_in(path))


def _expand(pattern: Path) -> list[Source]:
    root = next(folder for folder in pattern.parents if _is_literal(folder))
    # Unlike `Path.glob`, this leaves out hidden files, and follows links as a shell does.
    found = glob.glob(str(pattern.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207
    matches = sorted(root / name for name in found if not any(map(_is_hidden, Path(name).parts)))
    if not matches:
        raise WorkbenchError(f"No file matches {pattern}.")
    files = sorted({file for match in matches for file in _files_in(match)})
    if any(_keys(file, root) and _is_parquet(file) for file in files):
        return [_dataset(str(Path(root.name, pattern.relative_to(root))), root, files)]
    if "**" in pattern.parts:  # it matches folders as well as the files in them
        return list(files)
    return list(map(_file_or_folder, matches))


def _is_literal(folder: Path) -> bool:
    return not _WILDCARD.search(str(folder)) or folder.is_dir()


def _is_hidden(name: str) -> bool:
    """As in Spark: `_SUCCESS`, `_temporary` and `.part-0.crc` are, but the key `_day=1` is not."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    shown = (entry for entry in sorted(path.iterdir()) if not _is_hidden(entry.name))
    return [file for entry in shown for file in _files_in(entry)]


def _is_parquet(file: Path) -> bool:
    """Hive and Athena give their files no extension, so the first bytes count too."""
    if file.suffix.lower() in parquet.EXTENSIONS:
        return True
    with file.open("rb") as opened:
        return opened.read(4) == b"PAR1"


def _dataset(name: str, root: Path, files: list[Path]) -> Dataset:
    _refuse_if_versioned(name, root)
    is_part = {file: _is_parquet(file) for file in files}
    parts = [Part(file, _keys(file, root)) for file in files if is_part[file]]
    others = [file for file in files if not is_part[file]]
    if not parts:
        ending = others[0].suffix if others else ".csv"
        raise WorkbenchError(
            f"{name}: the folder has no Parquet files. For other files, give a pattern in quotes, "
            f"such as '{root / '**' / f'*{ending}'}'."
        )
    left_out = [
        f"{len(others):,} files are not Parquet and were left out, such as {other.name}."
        for other in others[:1]
    ]
    return Dataset(name, parts, left_out, root)


def _keys(file: Path, root: Path) -> dict[str, str | None]:
    """The keys in the folders between `root` and a file, and those of the partition `root` is."""
    enclosing = takewhile(_PARTITION.fullmatch, reversed(root.absolute().parts))
    folders = [*reversed(list(enclosing)), *file.relative_to(root).parent.parts]
    pairs = (match.groups() for match in map(_PARTITION.fullmatch, folders) if match)
    return {unquote(key): None if value == _MISSING_KEY else unquote(value) for key, value in pairs}


def _refuse_if_versioned(name: str, root: Path) -> None:
    folders = [root.absolute(), *root.absolute().parents]
    table = next(folder for folder in folders if not _PARTITION.fullmatch(folder.name))
    for table_format, sign in _VERSIONED_TABLES.items():
        if any(table.glob(sign)) or (table.name == "data" and any(table.parent.glob(sign))):
            raise WorkbenchError(
                f"{name}: it is a table of {table_format}, whose files include deleted rows. Read "
                "it with that format's own library, and give the result to `import_table`."
            )
