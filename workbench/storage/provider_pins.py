"""Other providers' pins: importing them, and reading each provider's latest for a venue."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.files import duck
from workbench.files.reading import positions
from workbench.files.reading.rows import Rows
from workbench.files.reading.table import UnreadableError
from workbench.files.reading.wording import option
from workbench.storage import imports, own_output, venues
from workbench.storage.imports import ROWS_FILE
from workbench.storage.own_output import Output
from workbench.storage.staging import Staged
from workbench.storage.store import Store
from workbench.storage.venue_imports import without_contradictions
from workbench.storage.venue_pins import is_same_pin

_COLUMNS = {"venue_id": "str", "provider": "str", "lat": "float64", "lon": "float64"}
_NOT_EVIDENCE = (
    "Those pins have seen the labels, so they are no second opinion. Import a file that the "
    "provider made."
)


@dataclass(frozen=True)
class ProviderPins:
    """The pins that other providers give the venues."""

    files: list[Path]
    """One for each import, oldest first."""

    @classmethod
    def of(cls, store: Store) -> Self:
        # A file that changed nothing counts too, because the one before it can be taken back.
        return cls([folder / ROWS_FILE for folder in imports.live_imports(store, "pins").path])

    def read(self, venue_ids: Iterable[str] | None = None) -> pd.DataFrame:
        """Each provider's latest pin for these venues, or for every id that the files name.

        The columns are `venue_id`, `provider`, `lat` and `lon`, and the first two give the order.
        """
        if not self.files:
            return pd.DataFrame(columns=list(_COLUMNS)).astype(_COLUMNS)
        pins = " UNION ALL ".join(
            f"SELECT *, {n} AS file_number FROM {duck.parquet([file])}"
            for n, file in enumerate(self.files)
        )
        with duck.cursor() as cursor:
            is_wanted = "true"
            if venue_ids is not None:
                cursor.register("wanted", pd.DataFrame({"venue_id": list(venue_ids)}, dtype="str"))
                is_wanted = "venue_id IN (SELECT venue_id::VARCHAR FROM wanted)"
            latest = cursor.sql(
                f"""SELECT venue_id, provider,
                    arg_max(lat, file_number) AS lat, arg_max(lon, file_number) AS lon
                FROM ({pins}) WHERE {is_wanted} GROUP BY ALL ORDER BY venue_id, provider"""
            )
            return latest.df().astype(_COLUMNS)

    def providers(self) -> list[str]:
        """The providers' names, in alphabetical order."""
        if not self.files:
            return []
        with duck.cursor() as cursor:
            query = f"SELECT DISTINCT provider FROM {duck.parquet(self.files)} ORDER BY provider"
            return [name for (name,) in cursor.sql(query).fetchall()]


def require_source(source: str | None) -> str:
    """The provider's name, without spaces around it."""
    if not source or not source.strip():
        raise WorkbenchError(
            f"Name the provider that these pins come from with {option('source')}."
        )
    return source.strip()


class ProviderPinWriter:
    """Checks and writes the files of one provider, each in the light of those before it."""

    def __init__(self, store: Store, source: str, placed_pins: pd.DataFrame) -> None:
        """`placed_pins` are all that reviewers have placed. They count as own output too."""
        self._store = store
        self._earlier = ProviderPins.of(store)
        spellings = {name.casefold(): name for name in self._earlier.providers()}
        self._provider = spellings.get(source.casefold(), source)
        self._outputs = [*own_output.outputs(store), Output.of_reviewers(placed_pins)]

    def stage(self, rows: Rows, folder: Path) -> Staged:
        if own_output.has_export_columns(rows.header):
            raise UnreadableError(f"it has the columns of a workbench's output. {_NOT_EVIDENCE}")
        table = without_contradictions(rows, rows.usable("row, venue_id, lat, lon"))
        pins = table.drop_duplicates().set_index("venue_id")
        stored = venues.snapshot(self._store, pins.index).venues
        is_unknown = stored.index.get_indexer(pins.index) < 0
        stored = stored.reindex(pins.index)
        known = {axis: stored[f"centre_{axis}"].fillna(stored[axis]) for axis in ("lat", "lon")}
        positions.refuse_if_swapped(pins.lat, pins.lon, pd.DataFrame(known))

        earlier = self._earlier.read(pins.index).set_index("venue_id")
        earlier = earlier[earlier.provider == self._provider].reindex(pins.index)
        is_own = self._find_own_output(pins, stored, earlier)
        own_rows = table.index[table.venue_id.isin(pins.index[is_own])]
        rows.reject(pd.Series("this workspace's own output", own_rows))

        rows.notes.append(f"The provider is {self._provider}.")
        if is_unknown.any():
            rows.notes.append(
                f"{is_unknown.sum():,} of its ids match no venue, such as "
                f"{pins.index[is_unknown][0]!r}. Their pins count once those venues are imported."
            )
        kept = pins[~is_own].sort_index().reset_index().assign(provider=self._provider)
        kept[list(_COLUMNS)].to_parquet(folder / ROWS_FILE, index=False)
        self._earlier = ProviderPins([*self._earlier.files, folder / ROWS_FILE])
        unchanged = int(is_same_pin(pins, earlier, within_m=0)[~is_own].sum())
        return Staged(len(kept) - unchanged, unchanged)

    def _find_own_output(
        self, pins: pd.DataFrame, imported: pd.DataFrame, earlier: pd.DataFrame
    ) -> pd.Series:
        """Whether the workspace made each pin. A file that is mostly its output is refused.

        A pin that the provider or a venue file had first is not the workspace's, even if it has
        shipped since.
        """
        returning, _ = own_output.recognise(pins, imported, self._outputs)
        is_new = ~is_same_pin(pins, imported) & ~is_same_pin(pins, earlier)
        is_own = is_new & (returning.get_indexer(pins.index) >= 0)
        if len(returning) > len(pins) / 2 and is_own.sum() > is_new.sum() / 2:
            raise UnreadableError(
                f"{len(returning):,} of its {len(pins):,} pins are this workspace's own output. "
                f"{_NOT_EVIDENCE}"
            )
        return is_own
