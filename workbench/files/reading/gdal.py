"""Handing a file to GDAL so that it reads that file, in that format, and nothing else."""

import mmap
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pyogrio

from workbench.files.reading.table import UnreadableError

# pyogrio takes a path for a URL, and GDAL takes a backslash for the end of a folder's name.
_MISREAD_IN_PATHS = re.compile(r"[!?;\\\t\r\n]")


@contextmanager
def gdal_path(path: Path) -> Iterator[Path]:
    """Lend a path by which GDAL finds the file and its companions, such as a `.dbf`."""
    path = path.absolute()
    with warnings.catch_warnings(action="ignore"):  # GDAL's remarks on rings, Z and M values
        if path.drive or not _MISREAD_IN_PATHS.search(str(path)):  # Windows paths go through whole
            yield path
            return
        with TemporaryDirectory() as folder:
            stem = _MISREAD_IN_PATHS.sub("_", path.stem)
            for file in path.parent.iterdir():
                if file.stem == path.stem:
                    Path(folder, stem + file.suffix).symlink_to(file)
            yield Path(folder, stem + path.suffix)


@contextmanager
def mapped(path: Path) -> Iterator[mmap.mmap]:
    """Lend a file's bytes without loading them, to search for what GDAL would get wrong."""
    if not path.stat().st_size:  # possible of a file in an archive
        raise UnreadableError("it is empty.")
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        yield content


def require_driver(path: Path, driver: str) -> None:
    """GDAL goes by content, and some of its formats point at other files or at servers."""
    if driver not in pyogrio.read_info(path, layer=0)["driver"]:
        raise UnreadableError(f"it is not a {driver} file.")
