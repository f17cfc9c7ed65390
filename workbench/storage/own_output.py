"""The pins that the workspace has written, so that it knows them when they come back.

Those pins have seen the labels. If one became a before pin, or were scored as a stranger's, the
figures would measure memory instead of accuracy.
"""

import shutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from workbench.files import chunks, duck
from workbench.files.atomic import atomic_write
from workbench.files.chunks import Chunks
from workbench.settings import SHIPPED
from workbench.storage import releases
from workbench.storage.store import Store
from workbench.storage.venue_pins import PIN, SAME_PIN_M, is_same_pin, pin_distance_m

_ENOUGH_TO_TELL = 20
_NEARLY_ALL = 0.8

IsPersonal = Callable[[pd.DataFrame], pd.Series]
"""Says of each pin, in a table that is indexed by venue id, whether it gives a person away."""


@dataclass(frozen=True)
class Output:
    """Pins that one method of one run gave out. A venue may have several."""

    run: str | None
    method: str
    read: Callable[[], pd.DataFrame]
    """Gives `lat`, `lon` and `origin`, indexed by venue id."""

    @classmethod
    def of_reviewers(cls, placed_pins: pd.DataFrame) -> "Output":
        return cls(None, "reviewer", partial(placed_pins.assign, origin="reviewer"))

    def matches(self, pins: pd.DataFrame) -> pd.Series:
        """For each of `pins` that is in this output, whether it was more than an imported pin."""
        written = self.read()
        rows = pins.index.get_indexer(written.index)
        written = written[rows >= 0]
        written = written[_is_same_or_rounded(written, pins.iloc[rows[rows >= 0]])]
        return (written.origin.notna() & (written.origin != "imported")).groupby(level=0).all()


def has_export_columns(columns: Iterable[str]) -> bool:
    """Whether a file has the columns that `apply` writes, in this workspace or another."""
    return {"before_lat", "moved_m", "reason"} <= set(columns)


def record(store: Store, run: str, method: str, pins: Chunks) -> None:
    """Remember pins before they are given out."""
    file = store.root / "written" / f"{run}.{method}.parquet"
    with store.exclusive("written") as scratch, chunks.small_database(scratch) as work:
        chunks.load(work, "given", (chunk[PIN].astype({"origin": "str"}) for chunk in pins))
        columns = f"SELECT venue_id, {', '.join(PIN)} FROM"
        known = f"{columns} {duck.parquet([file]) if file.exists() else 'given WHERE false'}"
        work.execute(f"CREATE TEMP TABLE new AS {columns} given EXCEPT {known}")
        if work.sql("FROM new LIMIT 1").fetchall():
            file.parent.mkdir(exist_ok=True)
            with atomic_write(file) as draft:
                work.execute(
                    f"COPY ({known} UNION ALL FROM new) TO {duck.text(draft)} (COMPRESSION zstd)"
                )


def outputs(store: Store) -> list[Output]:
    """Everything that `apply` and `release` have given out."""
    released = [
        Output(release.run, SHIPPED, partial(releases.read, store, release.number, PIN))
        for release in releases.all_releases(store)
    ]
    written = []
    for file in _written_files(store):
        run, method = file.stem.split(".")
        written.append(Output(run, method, partial(_read, file)))
    return [*format_1_outputs(store.root), *written, *released]


def format_1_outputs(root: Path) -> Iterator[Output]:
    """Format 1 kept no record but the pins that each run had computed last, which are kept."""

    def read(folder: Path) -> pd.DataFrame:
        pins = pd.read_parquet(folder, columns=["lat", "lon", "moved_m"])
        return pins[pins.moved_m > 0].assign(origin="model")[PIN]

    for finished in sorted(root.glob("runs/*/applied/*/*/_finished")):
        *_, run, _, method, _, _ = finished.parts
        yield Output(run, method, partial(read, finished.parent))


def recognise(
    pins: pd.DataFrame, imported: pd.DataFrame, known: Iterable[Output]
) -> tuple[pd.Index, bool]:
    """The venues whose pins in a file are own output, and whether the workspace moved any.

    An export also repeats the imported pins that it left alone. An earlier imported pin is own
    output only in a file that has moved pins too: otherwise somebody is restoring it on purpose.
    """
    matches = pd.concat([pd.Series(dtype=bool), *(output.matches(pins) for output in known)])
    was_moved = matches.groupby(level=0).all()
    from_imported_m = pin_distance_m(pins.loc[was_moved.index], imported.loc[was_moved.index])
    is_rounded = from_imported_m <= SAME_PIN_M
    if (was_moved & ~is_rounded).any():
        return was_moved.index, True
    return was_moved.index[is_rounded & (from_imported_m > 0)], False


def forget(store: Store, is_personal: IsPersonal) -> None:
    """Drop the pins that give a person away. Releases stay: their pins are public already."""
    for output in list(format_1_outputs(store.root)):
        if output.run and output.method == SHIPPED:  # the others were never checked for this
            record(store, output.run, SHIPPED, [output.read()])
    for folder in store.root.glob("runs/*/applied"):
        shutil.rmtree(folder)
    with store.exclusive("written"):
        for file in _written_files(store):
            pins = _read(file)
            if (personal := is_personal(pins)).any():
                with atomic_write(file) as draft:
                    pins[~personal].to_parquet(draft, compression="zstd")


def _is_same_or_rounded(written: pd.DataFrame, pins: pd.DataFrame) -> pd.Series:
    """Whether each pin is the written one, to within a metre or to the file's few decimals.

    A stranger's pin often rounds to the same ten metres as ours, but not nearly all of them do.
    """
    is_same = is_same_pin(written, pins)
    for decimals in (4, 3):
        if is_same_pin(pins, pins[["lat", "lon"]].round(decimals), within_m=0.01).all():
            is_rounded = is_same_pin(written[["lat", "lon"]].round(decimals), pins)
            by_venue = is_rounded.groupby(level=0).any()
            if len(by_venue) >= _ENOUGH_TO_TELL and by_venue.mean() >= _NEARLY_ALL:
                return is_same | is_rounded
    return is_same


def _written_files(store: Store) -> list[Path]:
    return sorted(store.root.glob("written/*.parquet"))


def _read(file: Path) -> pd.DataFrame:
    return pd.concat(chunks.ParquetChunks([file]))
