"""Telling whether a program has edited an export's `lat` and `lon`, or its geometry.

`Workspace.apply` gives each pin twice, as columns and as a point, and an edit changes only one. A
point usually wins over the columns. But one that is still `moved_m` from its before pin is as the
workbench wrote it, so any difference is an edit of the columns.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench import geo
from workbench.files.reading.geometry_column import point_cells
from workbench.files.reading.options import ReadOptions
from workbench.files.reading.table import Table

_MOVE = ("before_lat", "before_lon", "moved_m")
_NEEDED = ("lat", "lon", "geometry", *_MOVE)
_ROUNDING_M = 0.02


def without_unedited_points(table: Table, options: ReadOptions) -> Table:
    """Blank an export's points where they add nothing to its columns. Other tables stay."""
    is_export = all(table.columns.count(name) == 1 for name in _NEEDED)
    if not is_export or options.columns.keys() & {"lat", "lon", "geometry"}:
        return table

    def blanked(batch: pa.Table) -> pa.Table:
        if not (len(batch) and set(_NEEDED) <= set(batch.column_names)):
            return batch
        lat, lon, moved_m = (
            pd.to_numeric(batch[name].to_pandas(), errors="coerce").to_numpy(float)
            for name in _MOVE
        )
        point = point_cells(batch["geometry"], table.crs or options.crs)
        distance_m = geo.distance_m(lat, lon, *map(np.asarray, point.values()))
        points = pc.if_else(np.abs(distance_m - moved_m) <= _ROUNDING_M, None, batch["geometry"])
        return batch.set_column(batch.column_names.index("geometry"), "geometry", points)

    return replace(
        table,
        batches=lambda: map(blanked, table.batches()),
        added_columns=table.added_columns | {"geometry"},  # it is no attribute of the venue
    )
