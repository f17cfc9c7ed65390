"""Unpacking gzip and zip files, up to a limit."""

import gzip
import zipfile
from pathlib import Path

from workbench.files.reading.table import UnreadableError
from workbench.files.reading.wording import option

# A packed file may unpack to the larger of these.
MAX_UNPACKED_BYTES = 10**9
MAX_UNPACKED_RATIO = 100


def check_unpacked(size: int, packed: Path) -> None:
    """Refuse a packed file whose unpacked `size`, in bytes, is over the limit."""
    if size > max(MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO * packed.stat().st_size):
        raise UnreadableError(
            f"it unpacks to over {MAX_UNPACKED_BYTES / 1e9:g} GB and over {MAX_UNPACKED_RATIO} "
            "times its size, which is the limit. If that is right, unpack it yourself."
        )


def gunzip(path: Path, folder: Path) -> Path:
    """Unpack a gzip file into `folder`, and give the new file."""
    with gzip.open(path) as packed, (folder / path.stem).open("wb") as unpacked:
        while chunk := packed.read(1 << 24):
            check_unpacked(unpacked.tell() + len(chunk), path)
            unpacked.write(chunk)
    return folder / path.stem


def unzip(path: Path, folder: Path, layer: str | None, readable: tuple[str, ...]) -> Path:
    """Unpack all of it, and give the one file whose extension is `readable`."""
    with zipfile.ZipFile(path) as archive:
        check_unpacked(sum(member.file_size for member in archive.infolist()), path)
        try:
            archive.extractall(folder)
        except RuntimeError as error:  # a password, or an unusual compression
            raise UnreadableError(f"unpack it yourself ({error}).") from error
    files = [file for file in sorted(folder.rglob("[!.]*")) if file.suffix.lower() in readable]
    files = [file for file in files if file.suffix.lower() != ".txt"] or files  # not the read-me
    chosen = [file for file in files if file.stem == layer] or files
    if len(chosen) != 1:
        names = ", ".join(file.stem for file in files) or "nothing that can be read"
        raise UnreadableError(f"it holds {names}. Name one with {option('layer')}.")
    return chosen[0]
