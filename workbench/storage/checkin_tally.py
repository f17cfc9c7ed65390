"""Counting each venue's check-ins, and finding roughly where they are."""

from pathlib import Path

import numpy as np
import pandas as pd

from workbench.files import duck
from workbench.storage.imports import ROWS_FILE

_PICKS = 7
_STEPS_PER_DEGREE = 10_000_000


def tally(work: duck.Duck, rows: str) -> pd.DataFrame:
    """Each `venue_id` of some rows, its `checkins`, their `lat` and `lon`, and `at_one_point`.

    The position is the median of seven rows picked by a hash of their positions, to a centimetre.
    A true median would keep every row in memory. The venues come in no particular order.
    """
    # With both coordinates in one number, a pick is one aggregate instead of two.
    lat, lon = (
        f"(({axis} + {offset}) * {_STEPS_PER_DEGREE})::BIGINT"
        for axis, offset in (("lat", 90), ("lon", 180))
    )
    # Each pick prefers other leading bits of the hash. DuckDB is twice as fast if it has a sign.
    spot = "(hash(lat, lon) >> 1)::BIGINT"
    picks = [f"arg_min(position, xor(spot, {n << 60})) AS pick_{n}" for n in range(_PICKS)]
    found = work.sql(
        f"""SELECT venue_id, count(*) AS checkins,
            count(*) > 1 AND min(spot) = max(spot) AS at_one_point, {", ".join(picks)}
        FROM (SELECT venue_id, {spot} AS spot, {lat} << 32 | {lon} AS position FROM {rows})
        GROUP BY venue_id"""
    ).to_arrow_table()
    positions = np.column_stack([found[f"pick_{n}"] for n in range(_PICKS)])
    lat_steps, lon_steps = (np.sort(s)[:, _PICKS // 2] for s in np.divmod(positions, 1 << 32))
    venues: pd.DataFrame = found.select(["venue_id", "checkins", "at_one_point"]).to_pandas()
    return venues.assign(
        lat=(lat_steps - 90 * _STEPS_PER_DEGREE) / _STEPS_PER_DEGREE,
        lon=(lon_steps - 180 * _STEPS_PER_DEGREE) / _STEPS_PER_DEGREE,
    )


def tally_imports(work: duck.Duck, folders: list[Path], where: str = "true") -> pd.DataFrame:
    """The tally of these imports' rows without their duplicates, sorted by venue id."""
    files = duck.parquet([folder / ROWS_FILE for folder in folders])
    return tally(work, f"(FROM {files} WHERE {where})").sort_values("venue_id")
